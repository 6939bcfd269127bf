policies:
  - name: FlowPolicy
  - name: IntentlessPolicy
