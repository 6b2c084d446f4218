package main

type suggestCommand struct{ storeFlag }
