import operator
from functools import partial, reduce

from langchain_core.messages import HumanMessage, ToolMessage
from langchain_openai import ChatOpenAI

from app import FUNCTIONS, RESULTS, Forecast


def gather(runnable, messages):
    chunks = list(runnable.stream(messages))
    return reduce(operator.add, chunks), [chunk.text for chunk in chunks]


class Chat:
    use_responses_api = False

    def __init__(self, base_url, model):
        self.llm = partial(ChatOpenAI, base_url=base_url, model=model, max_retries=0, use_responses_api=self.use_responses_api)

    def stream(self, prompt):
        message, pieces = gather(self.llm(), prompt)
        return {"text": message.text, "pieces": pieces}

    def tools(self, prompt):
        bound, messages = self.llm(reasoning_effort="medium").bind_tools(FUNCTIONS), [HumanMessage(prompt)]
        while True:
            message, _ = gather(bound, messages)
            if not message.tool_calls:
                return {"text": message.text}
            messages.append(message)
            messages += [ToolMessage(RESULTS[call["name"]], tool_call_id=call["id"]) for call in message.tool_calls]

    def structured(self, prompt):
        return {"object": self.llm().with_structured_output(Forecast).invoke(prompt).model_dump()}


class Responses(Chat):
    use_responses_api = True

    def search(self, prompt):
        message, _ = gather(self.llm().bind_tools([{"type": "web_search_preview"}]), prompt)
        return {"text": message.text, "citations": [a["url"] for block in message.content_blocks for a in block.get("annotations", [])]}
