store: redis://:${VALKEY_PASSWORD}@valkey:6379/0

providers:
  anthropic: {api_key: "${ANTHROPIC_API_KEY}"}

keys:
  support-app: {key: "${SUPPORT_KEY}", operations: [support]}

operations:
  support:
    match: [gpt-4o, "gpt-4o-*"]
    model: anthropic/claude-haiku-4-5
    max_output_tokens: 1024
    input_overrides: {functions: true, parameters: [temperature, max_tokens]}

budgets:
  support-daily: {limit_usd: 25, period: day, strict: true}

limits:
  in_flight: 128MiB
