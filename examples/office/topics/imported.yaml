name: app.vendor.imported
description: A file from the vendor was read whole, and the stock is up to date.
