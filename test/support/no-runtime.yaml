code-runtime: { disabled: true }
