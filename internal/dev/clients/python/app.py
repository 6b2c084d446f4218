"""What the example app has, whichever client it uses."""

from pydantic import BaseModel


class Forecast(BaseModel):
    city: str
    degrees: float
    tags: list[str]


class get_location(BaseModel):
    """Where the user is"""


class get_weather(BaseModel):
    """The weather in a city"""

    city: str


FUNCTIONS = [get_location, get_weather]
RESULTS = {"get_location": "Leeds", "get_weather": "drizzle"}
