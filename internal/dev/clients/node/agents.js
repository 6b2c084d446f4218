import { Agent, OpenAIChatCompletionsModel, OpenAIResponsesModel, run, setTracingDisabled, tool, webSearchTool } from "@openai/agents";
import OpenAI from "openai";
import { Forecast, functions } from "./app.js";

setTracingDisabled(true); // traces go to OpenAI by default

async function gather(agent, prompt) {
  const result = await run(agent, prompt, { stream: true });
  const pieces = [];
  for await (const piece of result.toTextStream()) pieces.push(piece);
  await result.completed;
  return { text: result.finalOutput, pieces };
}

function connect(Model, baseURL, name) {
  const model = new Model(new OpenAI({ baseURL, maxRetries: 0 }), name);
  const agent = (fields) => new Agent({ name: "Assistant", instructions: "Be brief.", model, ...fields });
  return {
    stream: (prompt) => gather(agent(), prompt),
    tools(prompt) {
      const tools = functions.map(({ name, description, schema, run }) => tool({ name, description, parameters: schema, execute: run }));
      return gather(agent({ tools, modelSettings: { reasoning: { effort: "medium" } } }), prompt);
    },
    async structured(prompt) {
      return { object: (await run(agent({ outputType: Forecast }), prompt)).finalOutput };
    },
    async search(prompt) {
      const result = await run(agent({ tools: [webSearchTool()] }), prompt);
      return { text: result.finalOutput, citations: result.output.at(-1).content[0].providerData.annotations.map((a) => a.url) };
    },
  };
}

export const chat = connect.bind(null, OpenAIChatCompletionsModel);
export const responses = connect.bind(null, OpenAIResponsesModel);
