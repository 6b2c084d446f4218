package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"toolgate/internal/app"
	"toolgate/proxy"
)

type serveCommand struct {
	Listen      string `placeholder:"HOST:PORT" help:"Where apps call. Default: 127.0.0.1:8787."`
	AdminListen string `placeholder:"HOST:PORT" help:"Where metrics and the console are, or off. Default: 127.0.0.1:8788."`
	Store       string `placeholder:"STORE" help:"A file, memory or redis://…. Default: a file in the user's state folder."`
}

func (c *serveCommand) Run(env *environment) (err error) {
	ctx, stop := signal.NotifyContext(env.ctx, syscall.SIGTERM, os.Interrupt)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	reloads := make(chan os.Signal, 1)
	signal.Notify(reloads, syscall.SIGHUP)
	defer signal.Stop(reloads)

	source := env.source
	source.Listen, source.AdminListen, source.Store = c.Listen, c.AdminListen, c.Store
	a, err := app.Start(ctx, source, env.log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, a.Close()) }()
	server, err := proxy.Listen(a)
	if err != nil {
		return err
	}
	go a.Watch(ctx, reloads)
	a.Announce(version(), server.URL(), server.AdminURL())
	return server.Serve(ctx)
}
