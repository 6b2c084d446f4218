package proxy

var forwardRoutes []route
