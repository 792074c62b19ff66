package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// completeWord is the hidden command through which every shell's script asks the grammar itself.
const completeWord = "__complete"

const bashCompletion = `_mcpbridge() {
  local IFS=$'\n'
  COMPREPLY=($("$1" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _mcpbridge mcpbridge
`

const zshCompletion = `#compdef mcpbridge
_mcpbridge() {
  local -a found
  found=(${(f)"$(mcpbridge __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _mcpbridge ]]; then _mcpbridge "$@"; else compdef _mcpbridge mcpbridge; fi
`

const fishCompletion = `function __mcpbridge_complete
    set -l current (commandline -ct)
    mcpbridge __complete (commandline -opc)[2..] "$current"; or __fish_complete_path "$current"
end
complete -c mcpbridge -f -a '(__mcpbridge_complete)'
`

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (c completionCommand) Run() error {
	_, err := fmt.Print(map[string]string{"bash": bashCompletion, "zsh": zshCompletion, "fish": fishCompletion}[c.Shell])
	return err
}

// printCompletions prints what the last word could become. With nothing, it fails, and the shell offers files.
func printCompletions(node *kong.Node, words []string) error {
	typed := words[len(words)-1]
	var awaiting *kong.Flag
	position := 0
	for _, word := range words[:len(words)-1] {
		child := slices.IndexFunc(node.Children, func(child *kong.Node) bool { return child.Name == word })
		switch {
		case awaiting != nil || word == "=": // bash makes a word of the =
			if word != "=" {
				awaiting = nil
			}
		case strings.HasPrefix(word, "-"):
			flags := slices.Concat(node.AllFlags(true)...)
			if i := slices.IndexFunc(flags, func(flag *kong.Flag) bool { return "--"+flag.Name == word }); i >= 0 && !flags[i].IsBool() {
				awaiting = flags[i]
			}
		case child >= 0:
			node = node.Children[child]
		default:
			position++
		}
	}
	var choices []string
	switch {
	case awaiting != nil && awaiting.Name == "tools":
		for _, group := range toolGroups {
			choices = append(choices, typed[:strings.LastIndexByte(typed, ',')+1]+group)
		}
	case awaiting != nil:
	case strings.HasPrefix(typed, "-"):
		for _, flag := range slices.Concat(node.AllFlags(true)...) {
			choices = append(choices, "--"+flag.Name)
		}
	case position < len(node.Positional):
		choices = cleanList(node.Positional[position].EnumSlice())
	default:
		for _, child := range node.Children {
			choices = append(choices, child.Name)
		}
	}
	if choices = slices.DeleteFunc(choices, func(choice string) bool { return !strings.HasPrefix(choice, typed) }); len(choices) == 0 {
		return errReported
	}
	_, err := fmt.Println(strings.Join(choices, "\n"))
	return err
}
