name: app-topics
description: Each app. topic that has been published, how often, and when last
