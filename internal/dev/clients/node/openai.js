import OpenAI from "openai";
import { zodFunction, zodResponseFormat, zodResponsesFunction, zodTextFormat } from "openai/helpers/zod";
import { Forecast, functions } from "./app.js";

export function chat(baseURL, model) {
  const { completions } = new OpenAI({ baseURL, maxRetries: 0 }).chat;
  const ask = (content) => ({ model, messages: [{ role: "user", content }] });
  return {
    async stream(prompt) {
      const pieces = [];
      const stream = completions.stream(ask(prompt)).on("content", (delta) => pieces.push(delta));
      return { text: await stream.finalContent(), pieces };
    },
    async tools(prompt) {
      const tools = functions.map(({ name, description, schema, run }) => zodFunction({ name, description, parameters: schema, function: run }));
      return { text: await completions.runTools({ ...ask(prompt), tools, reasoning_effort: "medium", stream: true }).finalContent() };
    },
    async structured(prompt) {
      const completion = await completions.parse({ ...ask(prompt), response_format: zodResponseFormat(Forecast, "forecast") });
      return { object: completion.choices[0].message.parsed };
    },
    async search(prompt) {
      const message = await completions.stream({ ...ask(prompt), web_search_options: {} }).finalMessage();
      return { text: message.content, citations: message.annotations.map((a) => a.url_citation.url) };
    },
  };
}

export function responses(baseURL, model) {
  const { responses } = new OpenAI({ baseURL, maxRetries: 0 });
  return {
    async stream(input) {
      const pieces = [];
      const stream = responses.stream({ model, input }).on("response.output_text.delta", (event) => pieces.push(event.delta));
      return { text: (await stream.finalResponse()).output_text, pieces };
    },
    async tools(prompt) {
      const tools = functions.map(({ name, description, schema }) => zodResponsesFunction({ name, description, parameters: schema }));
      const input = [{ role: "user", content: prompt }];
      for (;;) {
        const response = await responses.create({ model, input, tools, reasoning: { effort: "medium" } });
        const calls = response.output.filter((item) => item.type === "function_call");
        if (calls.length === 0) return { text: response.output_text };
        input.push(...response.output);
        for (const { name, call_id } of calls) {
          input.push({ type: "function_call_output", call_id, output: await functions.find((f) => f.name === name).run() });
        }
      }
    },
    async structured(input) {
      return { object: (await responses.parse({ model, input, text: { format: zodTextFormat(Forecast, "forecast") } })).output_parsed };
    },
    async search(input) {
      const response = await responses.create({ model, input, tools: [{ type: "web_search" }] });
      return { text: response.output_text, citations: response.output.at(-1).content[0].annotations.map((a) => a.url) };
    },
  };
}
