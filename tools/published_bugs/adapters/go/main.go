// An adapter for each Go module in second-held-out.toml. It is built with the one file that defines unpack.
package main

import (
	"encoding/json"
	"fmt"
	"os"
)

type message map[string]any

func answer(request message) (reply message) {
	if request["op"] == "hello" {
		return message{"protocol": 1, "name": "go", "ops": []string{"archive.extract"}, "formats": []string{"tar.gz"}}
	}
	reply = message{"id": request["id"]}
	defer func() {
		if cause := recover(); cause != nil {
			reply["error"] = fmt.Sprint("It panicked: ", cause)
		}
	}()
	input, err := os.Open(request["input"].(string))
	if err != nil {
		panic(err)
	}
	defer input.Close()
	if err := unpack(input, request["store"].(string)); err != nil {
		reply["result"], reply["message"] = "Damaged", err.Error()
	} else {
		reply["result"] = "Ok"
	}
	return reply
}

func main() {
	requests, replies := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var request message
		if requests.Decode(&request) != nil || replies.Encode(answer(request)) != nil {
			return
		}
	}
}
