listen: 127.0.0.1:8787
admin_listen: 127.0.0.1:8788
store: ./toolgate.db
log_level: info

providers:
  anthropic: {api_key: "${ANTHROPIC_API_KEY}"}
  openai:    {api_key: "${OPENAI_API_KEY}"}
  local:     {type: openai_compatible, base_url: "http://localhost:11434/v1"}

keys:
  support-app: {key: "${SUPPORT_KEY}", operations: [support]}

operations:
  support:
    match: [gpt-4o, "gpt-4o-*"]
    model: anthropic/claude-haiku-4-5
    fallbacks: [openai/gpt-5-mini]
    max_output_tokens: 1024
    timeout: 90s
    tools:
      - {type: web_search, max_uses: 5, allowed_domains: [example.com], user_location: {country: GB, city: Leeds}}
      - {type: function, name: order_status, description: Where an order is, strict: true,
         parameters: {type: object, properties: {order_id: {type: string}}}}
    tool_choice: auto
    response_format: null
    input_overrides: {tools: true, functions: true, response_format: false, parameters: [temperature, max_tokens]}

budgets:
  support-daily: {limit_usd: 25, period: day, strict: true, operations: [support]}

models:
  local/qwen3: {context_window: 32768, max_output_tokens: 8192, prices: {input: 0, output: 0}}

limits:
  headers: 32768
