display_information:
  name: onelane
  description: One owner per blocker and one allocator, for swarms of coding agents
features:
  app_home:
    home_tab_enabled: true
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  bot_user:
    display_name: onelane
    always_online: true
  shortcuts:
  - name: Make a task
    type: message
    callback_id: add_task
    description: Turn this message into a task
  slash_commands:
  - command: /redmain
    description: One owner for a red main
    usage_hint: status | report SHA | pr NUMBER | fixed | help
    should_escape: true
  - command: /blocker
    description: One owner for any other blocker
    usage_hint: status | report KEY | clear KEY | help
    should_escape: true
  - command: /allocate
    description: Tasks, agents and leases
    usage_hint: add TITLE | join | mine | why ID | help
    should_escape: true
oauth_config:
  scopes:
    bot:
    - app_mentions:read
    - channels:history
    - channels:read
    - chat:write
    - commands
    - groups:history
    - groups:read
    - im:history
    - im:write
    - users:read
settings:
  event_subscriptions:
    bot_events:
    - app_home_opened
    - app_mention
    - message.channels
    - message.groups
    - message.im
  interactivity:
    is_enabled: true
  socket_mode_enabled: true
