title: A first agent
about: Says hello at its desk. It needs no model and no connection, so it can run at once.
yours:
  - Save it, then press Run now on its page. Its message is on the Desk tab.
  - To have it wake by itself, choose Daily under "Wake on".
declaration:
  name: hello
  purpose: Shows that agents run here
  subscribers:
    - name: greet
      trigger: {manual: true}
      title: Say hello
      do:
        op: desk/post
        args: {text: Hello. I am awake.}
