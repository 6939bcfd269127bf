rest:

# For chat widgets. rasa-webchat sends its metadata as `customData`.
socketio:
  session_persistence: true
  metadata_key: customData
