title: Watcher
about: Tells you when a page, a feed or an API has something new. It needs no model.
yours:
  - Add a poll under Connections, for each page, feed or API to watch.
  - It hears every poll. Pick one, or add a condition, to hear less.
  - It only writes at its desk. To be told elsewhere, have it send a request.
declaration:
  name: watcher
  purpose: Says at its desk what is new or changed in your polls
  subscribers:
    - name: tell
      trigger: {topic: poll.*.item}
      title: "{{ event.data.item.title | default(none) or event.data.id }}"
      thread: "{{ event.topic }}"
      do:
        op: desk/post
        args:
          text: |-
            {{ event.data.change | capitalize }}: {{ event.data.item.title | default(none) or event.data.id }}
            {{ (event.data.item.link | default(none) or event.data.item.diff | default(event.data.item)) | string | truncate(2000) }}
