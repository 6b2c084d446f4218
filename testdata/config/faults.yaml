# Each comment names the findings of its line, and a part of the first one's message.
listen: 0.0.0.0:8787
admin_listen: http://localhost:1            # invalid_value: HOST:PORT
log_levle: info                             # unknown_key: Did you mean log_level?
store: postgres://user:SECRET@db/x          # invalid_value: redis://
cors_origins: [https://a.example/path]      # invalid_value: no path
tls: {cert_file: missing.pem}               # file_unreadable missing_value: no such file
limits:
  depth: 1001                               # invalid_value: 1 to 1000
  body: 1,5MB                               # invalid_value: 64KiB
  read_timeout: soon                        # invalid_value: length of time
  write_timeout: 0                          # invalid_value: more than 0
providers:
  anthropic: {api_key: "${UNSET}"}          # unset_variable: UNSET
  openai: {api_key: SECRET, project: p}     # conflicting_values: type openai
  gemini: {api_key: $GEMINI_KEY}            # invalid_value: braces
  spare: {type: openai, api_key: "${GONE}"} # provider_unused: left out
  mine: {base_url: "http://localhost:1"}    # missing_value: openai_compatible
  glued: {type: openai, api_key:SECRET}     # unknown_key: a colon and a space
  azure: {base_url: "https://u:SECRET@a.example"} # invalid_value: no user
  vertex: {location: us-east5}              # missing_value: project
  filed: {type: openai, api_key_file: SECRET}     # file_unreadable: no such file
  keyless: {type: anthropic}                # missing_value: ANTHROPIC_API_KEY
  local:
    type: openai_compatible
    base_url: http://localhost:8787/v1      # provider_is_proxy: own listener
    headers:
      Host: a.example                       # invalid_value: the proxy itself
      X-Key: "SECRET\nInjected: 1"          # invalid_value: one line
keys:
  one: {key: SECRET, operations: [nope]}    # unknown_name: under operations
  two: {key: SECRET}                        # duplicate_secret: keys.one
  three: SECRET                             # invalid_value: mapping
  four: {key: other, operations: []}        # invalid_value: none or all
  sk-SECRET:                                # missing_value: no secret
operations:
  no-model: {temperature: 1}                # missing_value: mode: open
  a/b: {model: openai/gpt-4o}               # invalid_name: letters
  typo: {model: antropic/claude-haiku-4-5}  # provider_not_configured: PROVIDER/MODEL
  filed: {model: filed/gpt-4o, fallbacks: [keyless/claude-haiku-4-5]}
  numbers:
    model: openai/gpt-5
    temperature: 0.5                        # not_supported_by_model: temperature
    max_output_tokens: 1.9                  # invalid_value: whole number
    max_tokens: 5                           # unknown_key: Did you mean max_output_tokens?
    retries: -1                             # invalid_value: from 0 up
    top_p: 3                                # invalid_value: from 0 to 1
    mode: strict                            # invalid_value: enforce, open, observe
    top_p: 1                                # duplicate_key: first on line 47
  tools:
    model: openai/gpt-4o
    match: [gpt-4]                          # operation_ignores_tools: input_overrides
    tools:
      - {type: web_fetch, max_uses: 1}      # not_supported_by_model: run: proxy
      - type: web_search                    # tool_limit_missing: max_uses
        max_use: 3                          # unknown_key: Did you mean max_uses?
        allowed_domains:
          - https://example.com             # tool_malformed: no scheme
      - type: function
        name: ok
        parameters: {type: string}          # function_malformed: type object
      - {type: function, name: not ok}      # function_malformed: letters
      - type: get_time
        max_uses: 21                        # tool_limit_invalid: 1 to 20
      - {type: image_edit, max_uses: 1.9}   # tool_malformed: whole number
  sites:
    model: anthropic/claude-haiku-4-5
    tool_choice: nothing                    # tool_not_allowed: nothing
    response_format: json_object            # not_supported_by_model: emulate
    tools:
      - type: web_search
        max_uses: 2
        allowed_domains: [example.com]
        blocked_domains: [example.org]      # sites_conflict: one list
      - type: web_fetch
        max_uses: 2
        allowed_domains: []                 # invalid_value: every site
  wider:
    model: anthropic/claude-haiku-4-5
    match: [gpt-4]                          # match_shadowed: operation tools
    tools: [{type: web_search, max_uses: 2, allowed_domains: [example.com]}]
    fallbacks:
      - model: gemini/gemini-2.5-flash
        tools:
          - web_search                      # fallback_widens_sites: run: auto
      - {tools: []}                         # missing_value: no model
    input_overrides:
      parameters:
        - top_k
        - temprature                        # parameter_unknown: Did you mean temperature?
        - tools                             # invalid_value: own switches
        - model                             # invalid_value: not a parameter
        - stream                            # invalid_value: not a parameter
        - Messages                          # invalid_value: not a parameter
  unbounded:
    model: gemini/gemini-3-flash-preview
    tools: [web_search]                     # ai_model_tool_without_ceiling: not guaranteed
  commas:
    model: openai/gpt-4o
    input_overrides: {tools: true}
    match: gpt-4o, gpt-5                    # invalid_value: as a list
  unlisted: {model: local/tiny}             # model_not_in_catalog: like
budgets:
  small:                                    # budget_is_per_process: redis
    limit_usd: 0.01                         # budget_admits_no_call: largest input
    period: daily                           # invalid_value: day, week
    strict: true
    operations: [filed]
  vague: {period: day, keys: [nobody]}      # missing_value unknown_name budget_is_per_process: limit_usd
models:
  local/big:
    prices: {input: 1}                      # model_invalid: prices.output
builtin_tools:
  web_search:
    safe_search: maybe                      # invalid_value: strict, moderate, off
forward:
  paths: [assistants]                       # invalid_value: embeddings
