name: vendor-import
purpose: Takes in the vendor's nightly CSV
permissions: ["file/read:vendor", "record/*:stock", "event/publish:app.vendor.imported", "email/send:office"]
links: {queue: stock}
subscribers:
  - name: import
    trigger: {topic: file.vendor.*, where: {exists: true}}
    title: "Import {{ event.data.path }}"
    do:
      workflow: stock.py:take_in
      input: {path: "{{ event.data.path }}"}

  - name: deadline
    # On the import and not on the file, since one that cannot be read is as good as none.
    trigger: {daily: 07:00, tz: UTC, unless: {topic: app.vendor.imported, within: 12h}}
    title: Chase the vendor's file
    queue: {expires: 20h}
    do:
      op: email/send
      args:
        outbox: office
        to: orders@vendor.example.com
        subject: Last night's stock file
        text: |
          Hello,

          We had no stock file that we could read by 07:00 today. Could you send it again?
