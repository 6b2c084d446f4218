package main

import "io"

type suggestCommand struct {
	storeFlag
	asJSON
}

func (c *suggestCommand) Run(env *environment) error {
	live, err := c.offline(env)
	if err != nil {
		return err
	}
	suggestion, err := live.Suggest(env.ctx)
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(env.out, suggestion)
	}
	_, err = io.WriteString(env.out, suggestion.YAML)
	return err
}
