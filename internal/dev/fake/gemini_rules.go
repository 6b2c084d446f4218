package fake

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var geminiGrammar = grammar{
	"request": `contents!:[content] systemInstruction:content tools:[tool]|tool toolConfig:toolConfig generationConfig:config
		safetySettings:[obj] cachedContent:str labels:obj modelArmorConfig:obj continuationToken:str serviceTier:str model:str`,
	"content": "role:str parts!:[part]|part",
	"part": `text:str thought:bool thoughtSignature:str inlineData:blob fileData:file functionCall:call functionResponse:result
		executableCode:obj codeExecutionResult:obj toolCall:obj toolResponse:obj videoMetadata:obj mediaResolution:obj`,
	"blob":   "mimeType!:str data!:str displayName:str",
	"file":   "fileUri!:str mimeType:str displayName:str",
	"call":   "name!:str id:str args:obj",
	"result": "name!:str id:str response!:obj parts:[part]",

	"tool":       "functionDeclarations:[function]|function googleSearch:search urlContext:empty codeExecution:empty",
	"empty":      "",
	"search":     "timeRangeFilter:obj excludeDomains:[str]",
	"function":   "name!:str description:str parameters:schema parametersJsonSchema:obj response:schema responseJsonSchema",
	"toolConfig": "functionCallingConfig:calling includeServerSideToolInvocations:bool retrievalConfig:obj",
	"calling":    "mode:=AUTO,NONE,ANY,VALIDATED allowedFunctionNames:[str]",
	"schema": `type:=STRING,NUMBER,INTEGER,BOOLEAN,ARRAY,OBJECT,NULL format:str title:str description:str nullable:bool enum:[str]
		items:schema properties:{schema} required:[str] anyOf:[schema] default example pattern:str minimum:num maximum:num
		minItems maxItems minLength maxLength minProperties maxProperties propertyOrdering:[str]`,

	"config": `maxOutputTokens:int temperature:num topP:num topK:num seed:int candidateCount:int stopSequences:[str]
		presencePenalty:num frequencyPenalty:num responseLogprobs:bool logprobs:int responseMimeType:str responseSchema:schema
		responseJsonSchema responseModalities:[str] thinkingConfig:thinking mediaResolution:str speechConfig:obj imageConfig:obj`,
	"thinking": "includeThoughts:bool thinkingBudget:int thinkingLevel:str",
}

// dummySignatures stand in for a lost signature: Google's literal, and the same in base64 as its SDKs send it.
const dummySignatures = "skip_thought_signature_validator c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="

var geminiName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.:-]{0,127}$`)

func (c *checker) gemini() {
	c.conform(geminiGrammar, c.json, "request", "")
	c.refuseIf(strings.Contains(c.Model, " "), "model", "unexpected model name format")
	m := c.knownModel()
	old := m.has(singleKindOfTooling)
	config := member(c.json, "generationConfig")
	c.within("generationConfig.temperature", 0, 2)
	c.within("generationConfig.topP", 0, 1)
	c.within("generationConfig.maxOutputTokens", 1, 1<<30)
	c.within("generationConfig.seed", -1<<31, 1<<31-1)
	c.refuseIf(len(member(config, "stopSequences").Array()) > 5, "stopSequences", "At most 5 are allowed.")
	c.refuseIf(!old && member(config, "candidateCount").Int() > 1, "candidateCount", "Multiple candidates is not enabled for this model")
	c.refuseIf(c.Host == Direct && (member(config, "presencePenalty").Num != 0 || member(config, "frequencyPenalty").Num != 0), "", "Penalty is not enabled for this model")
	c.refuseIf(c.Stream && member(config, "responseLogprobs").Bool(), "", "LogProbs is not supported in streaming mode")
	token := member(c.json, "continuationToken")
	c.refuseIf(given(token) && !c.sealed(token.Str, member(c.json, "contents").Raw), "continuationToken", "The token does not match the request.")

	level, budget := member(config, "thinkingConfig", "thinkingLevel"), member(config, "thinkingConfig", "thinkingBudget")
	c.refuseIf(given(level) && given(budget), "thinkingConfig", "You can only set only one of thinking budget and thinking level.")
	c.refuseIf(given(level) && !oneOf(strings.ToUpper(level.Str), m.efforts), "thinkingLevel", "Thinking level %s is not supported for this model.", level.Str)
	n := int(budget.Int())
	c.refuseIf(old && given(budget) && n != -1 && (n < m.budget[0] || n > m.budget[1]), "thinkingBudget", "The thinking budget %d is invalid.", n)
	c.refuseIf(!old && given(budget) && n == 0 && !oneOf("MINIMAL", m.efforts), "thinkingBudget", "Budget 0 is invalid. This model only works in thinking mode.")

	p := readGemini(c.Request)
	c.refuseIf(given(p.schema) && !p.json && member(config, "responseMimeType").Str != "text/x.enum", "responseMimeType", "A response schema needs the MIME type 'application/json'.")
	c.refuseIf(old && p.json && len(p.functions)+len(p.builtins) > 0, "", "Tool use with a response mime type: 'application/json' is unsupported")
	c.refuseIf(!old && p.json && p.choice == "required", "", "Forced function calling (ANY mode) with a response mime type: 'application/json' is unsupported")
	c.geminiTools(p, old)
	for _, part := range member(c.json, "systemInstruction", "parts").Array() {
		c.refuseIf(!part.Get("text").Exists(), "systemInstruction", "Only text is supported.")
	}
	c.geminiContents(m)
}

func (c *checker) geminiTools(p prompt, old bool) {
	var names []string
	for _, f := range p.functions {
		c.refuseIf(!geminiName.MatchString(f.name), "tools", "Invalid function name %q. Must start with a letter or an underscore.", f.name)
		c.refuseIf(slices.Contains(names, f.name), "tools", "Duplicate function declaration found: %s", f.name)
		names = append(names, f.name)
	}
	c.refuseIf(len(names) > 512, "tools", "At most 512 function declarations can be specified.")
	for _, name := range p.only {
		c.refuseIf(!slices.Contains(names, name), "allowedFunctionNames", "%q is not a declared function.", name)
	}
	mode := strings.ToUpper(member(c.json, "toolConfig", "functionCallingConfig", "mode").Str)
	c.refuseIf(len(p.only) > 0 && !oneOf(mode, "ANY VALIDATED"), "allowedFunctionNames", "Please set allowed_function_names only when function calling mode is ANY.")
	c.refuseIf(mode == "ANY" && len(names) == 0, "toolConfig", "Function calling config is set without function_declarations.")
	for _, tool := range c.Get("tools").Array() {
		c.refuseIf(c.Host == Direct && given(member(tool, "googleSearch", "excludeDomains")), "excludeDomains", "Unknown name: cannot find field.")
		c.refuseIf(c.Host == Vertex && given(member(tool, "googleSearch", "timeRangeFilter")), "timeRangeFilter", "Unknown name: cannot find field.")
	}
	mixed, invocations := len(names) > 0 && len(p.builtins) > 0, showsInvocations(c.Request)
	c.refuseIf(old && (mixed || invocations), "tools", "Built-in tools and Function Calling cannot be combined in the same request.")
	c.refuseIf(c.Host == Vertex && invocations, "includeServerSideToolInvocations", "Unknown name: cannot find field.")
	c.refuseIf(c.Host == Direct && mixed && !invocations, "toolConfig", "Please enable tool_config.include_server_side_tool_invocations to use Built-in tools with Function calling.")
	c.refuseIf(invocations && mixed && mode == "AUTO", "toolConfig", "AUTO mode is not supported with include_server_side_tool_invocations.")
}

func showsInvocations(r *Request) bool {
	return member(r.json, "toolConfig", "includeServerSideToolInvocations").Bool()
}

// signedContent is what the signature of a part vouches for: its function, or only that it is not a call.
func signedContent(part gjson.Result) string { return member(part, "functionCall", "name").Str }

func (c *checker) geminiContents(m model) {
	contents := c.Get("contents").Array()
	c.refuseIf(len(contents) == 0, "contents", "contents is not specified")
	var open []gjson.Result // the calls that await a response
	var unsigned string     // where a step of the current turn lacks its signature
	for i, content := range contents {
		path, role, parts := fmt.Sprintf("contents[%d]", i), content.Get("role").Str, content.Get("parts").Array()
		c.refuseIf(!oneOf(role, "user model") && (role != "" || c.Host == Vertex), path, "Please use a valid role: user, model.")
		c.refuseIf(len(parts) == 0, path, "contents.parts must not be empty.")
		c.refuseIf(i == len(contents)-1 && role == "model" && m.has(noPrefill), path, "Requests ending with a model turn are not supported.")
		var calls, results []gjson.Result
		for _, part := range parts {
			c.geminiPart(part, path)
			if call := member(part, "functionCall"); given(call) {
				if len(calls) == 0 && member(part, "thoughtSignature").Str == "" {
					unsigned = path
				}
				calls = append(calls, call)
			} else if result := member(part, "functionResponse"); given(result) {
				results = append(results, result)
			} else if role != "model" && part.Get("text").Exists() {
				unsigned = ""
			}
		}
		c.refuseIf(len(calls) > 0 && (role != "model" || i == 0), path, "Please ensure that function call turn comes immediately after a user turn or after a function response turn.")
		if role == "model" && len(results) == 0 { // neighbouring contents of the model are one turn
			open = append(open, calls...)
			continue
		}
		c.refuseIf(len(results) != len(open), path, "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.")
		for j := range min(len(results), len(open)) {
			id := results[j].Get("id").Str
			c.refuseIf(results[j].Get("name").Str != open[j].Get("name").Str || id != "" && id != open[j].Get("id").Str, path, "Function response %d does not match its call.", j)
		}
		open = nil
	}
	c.refuseIf(len(open) > 0, "contents", "Please ensure that function response turn comes immediately after a function call turn.")
	c.refuseIf(unsigned != "" && !m.has(singleKindOfTooling), unsigned, "Function call is missing a thought_signature in functionCall parts.")
}

func (c *checker) geminiPart(part gjson.Result, path string) {
	payloads := 0
	for key, value := range part.ForEach {
		if given(value) && !oneOf(camelCase(key.Str), "thought thoughtSignature videoMetadata mediaResolution") {
			payloads++
		}
	}
	signature := member(part, "thoughtSignature").Str
	c.refuseIf(payloads > 1 || payloads == 0 && signature == "", path, "required oneof field 'data' must have one initialized field")
	c.refuseIf(c.Host == Vertex && signature == "" && part.Get("text").Raw == `""`, path, "Unable to submit request because it must have a text parameter.")
	c.refuseIf(signature != "" && !oneOf(signature, dummySignatures) && !c.sealed(signature, signedContent(part)), path, "Corrupted thought signature.")
	c.refuseIf(signature == "" && (given(member(part, "toolCall")) || given(member(part, "toolResponse"))), path, "Tool call part is missing a thought_signature.")
	data := member(part, "inlineData", "data")
	c.refuseIf(data.Exists() && !isBase64(data.Str), path, "Base64 decoding failed")
	c.refuseIf(c.Host == Vertex && strings.HasPrefix(c.Path, "/v1/") && (given(member(part, "functionCall", "id")) || given(member(part, "functionResponse", "id"))),
		path, `Unknown name "id": cannot find field.`)
}
