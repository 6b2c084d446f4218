// What the example app has, whichever client it uses.
import { z } from "zod";

export const Forecast = z.object({ city: z.string(), degrees: z.number(), tags: z.array(z.string()) });

export const functions = [
  { name: "get_location", description: "Where the user is", schema: z.object({}), run: async () => "Leeds" },
  { name: "get_weather", description: "The weather in a city", schema: z.object({ city: z.string() }), run: async () => "drizzle" },
];
