briefing: { disabled: true }
