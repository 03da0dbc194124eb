package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/resct/resct-gpu/internal/usage"
	"github.com/resct/resct-gpu/model"
	"github.com/resct/resct-gpu/train/method"
)

func completionCommand() *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "print a script that completes commands and flags",
		UsageText: "resct-gpu completion bash|zsh|fish",
		Description: "Put one of these lines into the shell's start-up file.\n\n" +
			"Examples:\n  source <(resct-gpu completion bash)\n  source <(resct-gpu completion zsh)\n  resct-gpu completion fish | source",
		Action: runCompletion,
	}
}

func runCompletion(c *cli.Context) (err error) {
	var script string
	switch strings.Join(c.Args().Slice(), " ") {
	case "bash":
		script = bashCompletion(c.App)
	case "zsh":
		script = "autoload -Uz compinit bashcompinit\n(( $+functions[compdef] )) || compinit\nbashcompinit\n" + bashCompletion(c.App)
	case "fish":
		if script, err = c.App.ToFishCompletion(); err != nil {
			return err
		}
		script += "complete -c resct-gpu -n 'not __fish_resct-gpu_no_subcommand' -F\n" // the library's script turns off the completion of file names
	default:
		return usage.Errorf("completion needs one of bash, zsh and fish")
	}
	_, err = fmt.Fprint(c.App.Writer, script)
	return err
}

// The script lists all commands and flags itself. The library's own completion would run the half-typed command line.
const bashScript = `_resct_gpu() {
	local word=${COMP_WORDS[COMP_CWORD]} choices=
	case $COMP_CWORD,${COMP_WORDS[1]},${COMP_WORDS[COMP_CWORD - 1]},$word in
%s	esac
	COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
complete -o default -F _resct_gpu resct-gpu
`

func bashCompletion(app *cli.App) string {
	var cases strings.Builder
	offer := func(pattern string, words []string) {
		fmt.Fprintf(&cases, "\t%s) choices='%s' ;;\n", pattern, strings.Join(words, " "))
	}
	var names []string
	for _, command := range app.VisibleCommands() {
		var flags []string
		for _, flag := range command.VisibleFlags() {
			flags = append(flags, "--"+flag.Names()[0])
		}
		names = append(names, command.Name)
		offer("*,"+command.Name+",*,-*", flags)
	}
	offer("1,*", names)
	offer("*,--method,*", method.Names())
	offer("*,--loss,*", method.Losses())
	offer("*,--device,*", []string{"auto", "cpu", "cuda"})
	offer("*,train,--model,* | *,sweep,--model,* | *,bench,--model,* | *,config,--model,*", model.Names())
	return fmt.Sprintf(bashScript, &cases)
}
