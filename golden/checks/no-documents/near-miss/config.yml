policies:
  - name: EnterpriseSearchPolicy
    vector_store:
      source: docs
