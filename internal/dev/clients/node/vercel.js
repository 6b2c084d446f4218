import { createOpenAI } from "@ai-sdk/openai";
import { generateText, Output, stepCountIs, streamText, tool } from "ai";
import { Forecast, functions } from "./app.js";

// gather reads a stream, in which this client reports an error as one of the parts.
async function gather(options) {
  const result = streamText({ ...options, onError() {} });
  const pieces = [];
  for await (const part of result.fullStream) {
    if (part.type === "error" || part.type === "tool-error") throw part.error;
    if (part.type === "text-delta") pieces.push(part.text);
  }
  return { text: await result.text, pieces, citations: (await result.sources).map((source) => source.url) };
}

function connect(api, baseURL, name) {
  const openai = createOpenAI({ baseURL });
  const common = { model: openai[api](name), maxRetries: 0 };
  return {
    stream: (prompt) => gather({ ...common, prompt }),
    tools(prompt) {
      const tools = Object.fromEntries(functions.map(({ name, description, schema, run }) => [name, tool({ description, inputSchema: schema, execute: run })]));
      return gather({ ...common, prompt, tools, stopWhen: stepCountIs(5), providerOptions: { openai: { reasoningEffort: "medium" } } });
    },
    async structured(prompt) {
      return { object: (await generateText({ ...common, prompt, output: Output.object({ schema: Forecast }) })).output };
    },
    search: (prompt) => gather({ ...common, prompt, tools: { web_search: openai.tools.webSearch() } }),
  };
}

export const chat = connect.bind(null, "chat");
export const responses = connect.bind(null, "responses");
