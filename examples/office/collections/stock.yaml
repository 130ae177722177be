name: stock
description: The vendor's prices and stock, by SKU, as its nightly file last gave them.
