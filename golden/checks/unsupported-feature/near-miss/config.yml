policies:
  - name: FlowPolicy
