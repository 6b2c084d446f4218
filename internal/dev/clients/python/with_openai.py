from openai import OpenAI, pydantic_function_tool

from app import FUNCTIONS, RESULTS, Forecast

TOOLS = [pydantic_function_tool(function) for function in FUNCTIONS]


def ask(prompt):
    return [{"role": "user", "content": prompt}]


class Chat:
    def __init__(self, base_url, model):
        self.client, self.model = OpenAI(base_url=base_url, max_retries=0), model

    def gather(self, messages, **options):
        with self.client.chat.completions.stream(model=self.model, messages=messages, **options) as stream:
            pieces = [event.delta for event in stream if event.type == "content.delta"]
            return stream.get_final_completion().choices[0].message, pieces

    def stream(self, prompt):
        message, pieces = self.gather(ask(prompt))
        return {"text": message.content, "pieces": pieces}

    def tools(self, prompt):
        messages = ask(prompt)
        while True:
            message, _ = self.gather(messages, tools=TOOLS, reasoning_effort="medium")
            if not message.tool_calls:
                return {"text": message.content}
            messages.append(message)
            messages += [{"role": "tool", "tool_call_id": call.id, "content": RESULTS[call.function.name]} for call in message.tool_calls]

    def structured(self, prompt):
        completion = self.client.chat.completions.parse(model=self.model, messages=ask(prompt), response_format=Forecast)
        return {"object": completion.choices[0].message.parsed.model_dump()}

    def search(self, prompt):
        message, _ = self.gather(ask(prompt), web_search_options={})
        return {"text": message.content, "citations": [a.url_citation.url for a in message.annotations]}


class Responses:
    def __init__(self, base_url, model):
        self.client, self.model = OpenAI(base_url=base_url, max_retries=0), model

    def gather(self, items, **options):
        with self.client.responses.stream(model=self.model, input=items, **options) as stream:
            pieces = [event.delta for event in stream if event.type == "response.output_text.delta"]
            return stream.get_final_response(), pieces

    def stream(self, prompt):
        response, pieces = self.gather(prompt)
        return {"text": response.output_text, "pieces": pieces}

    def tools(self, prompt):
        items, previous = prompt, None
        while True:
            response, _ = self.gather(items, tools=TOOLS, reasoning={"effort": "medium"}, previous_response_id=previous)
            calls = [item for item in response.output if item.type == "function_call"]
            if not calls:
                return {"text": response.output_text}
            items = [{"type": "function_call_output", "call_id": call.call_id, "output": RESULTS[call.name]} for call in calls]
            previous = response.id

    def structured(self, prompt):
        return {"object": self.client.responses.parse(model=self.model, input=prompt, text_format=Forecast).output_parsed.model_dump()}

    def search(self, prompt):
        response, _ = self.gather(prompt, tools=[{"type": "web_search"}])
        message = next(item for item in response.output if item.type == "message")
        return {"text": response.output_text, "citations": [a.url for a in message.content[0].annotations]}
