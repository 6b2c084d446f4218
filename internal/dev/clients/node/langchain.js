import { HumanMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { ChatOpenAI } from "@langchain/openai";
import { Forecast, functions } from "./app.js";

async function gather(runnable, input) {
  const pieces = [];
  let message;
  for await (const chunk of await runnable.stream(input)) {
    pieces.push(chunk.text);
    message = message?.concat(chunk) ?? chunk;
  }
  return { message, pieces };
}

function connect(useResponsesApi, baseURL, model) {
  const llm = (fields) => new ChatOpenAI({ model, useResponsesApi, maxRetries: 0, configuration: { baseURL }, ...fields });
  return {
    async stream(prompt) {
      const { message, pieces } = await gather(llm(), prompt);
      return { text: message.text, pieces };
    },
    async tools(prompt) {
      const tools = functions.map(({ run, ...fields }) => tool(run, fields));
      const bound = llm({ reasoning: { effort: "medium" } }).bindTools(tools);
      const messages = [new HumanMessage(prompt)];
      for (;;) {
        const { message } = await gather(bound, messages);
        if (message.tool_calls.length === 0) return { text: message.text };
        messages.push(message);
        for (const call of message.tool_calls) messages.push(await tools.find((t) => t.name === call.name).invoke(call));
      }
    },
    async structured(prompt) {
      return { object: await llm().withStructuredOutput(Forecast).invoke(prompt) };
    },
    async search(prompt) {
      const message = await llm().bindTools([{ type: "web_search_preview" }]).invoke(prompt);
      return { text: message.text, citations: message.contentBlocks.flatMap((block) => block.annotations ?? []).map((a) => a.url) };
    },
  };
}

export const chat = connect.bind(null, false);
export const responses = connect.bind(null, true);
