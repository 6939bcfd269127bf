policies:
  - name: FlowPolicy
  - name: EnterpriseSearchPolicy
