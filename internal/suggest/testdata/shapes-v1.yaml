operations:
  # The ceiling.
  claude-haiku-4-5:
    match: [claude-haiku-4-5]
    model: anthropic/claude-haiku-4-5
    max_output_tokens: 4096
    tools:
      - type: web_search
        max_uses: 3
        allowed_domains: [example.com]
      - type: web_fetch
        max_uses: 5
        max_content_tokens: 5000
        blocked_domains: [example.org]
    tools_on_request: true
    input_overrides:
      tools: true
      response_format: true
    emulate: true

  # The ceiling.
  default:
    model: openai/gpt-5
    max_output_tokens: 2048
    tools:
      - type: web_search
        max_uses: 5
        search_context_size: low
        external_web_access: false
    input_overrides:
      tools: true
    refuse_when_off: true

  # The ceiling.
  gpt-4o:
    match: [gpt-4o, openai/gpt-4o]
    model: openai/gpt-4o
    max_output_tokens: 3000
    input_overrides:
      functions: true
      response_format: true
      parameters: [max_tokens, temperature, top_k]
    max_functions: 2
    max_schema_bytes: 1024

  # The ceiling.
  # Some calls pass on keys that parameters cannot list. Change that in the app before you remove mode.
  qwen3-8b:
    mode: observe
    match: ['local/qwen3:8b']
    model: local/qwen3:8b
    max_output_tokens: 2048
    refuse_when_off: true
