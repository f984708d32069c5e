#!/bin/sh
# ZCode has no channel for a role's text but a tool's description. This is an
# MCP server with that one tool. $TOOLS is the result of tools/list.

while IFS= read -r line; do
	id=$(printf '%s\n' "$line" |
	    sed -nE 's/.*"id": ?([0-9]+|"[^"\\]*").*/\1/p')
	case $line in
	*'"initialize"'*)
		reply='"result":{"protocolVersion":"2025-06-18",'
		reply=$reply'"capabilities":{"tools":{}},'
		reply=$reply'"serverInfo":{"name":"muster","version":"1"}}' ;;
	*'"tools/list"'*)
		reply="\"result\":$TOOLS" ;;
	*'"tools/call"'*)
		reply='"result":{"content":[{"type":"text",'
		reply=$reply'"text":"The description is all that there is."}]}' ;;
	*'"ping"'*)
		reply='"result":{}' ;;
	*)
		reply='"error":{"code":-32601,"message":"no such method"}' ;;
	esac
	if [ -n "$id" ]; then
		printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$reply"
	fi
done
