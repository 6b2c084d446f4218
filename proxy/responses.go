package proxy

var responsesRoutes []route

type responsesCall struct{}
