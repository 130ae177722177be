name: reading
description: Everything that the news feed has brought.
