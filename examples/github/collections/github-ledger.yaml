name: github-ledger
description: When each GitHub agent last saw a change, and last swept
