package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"

	"github.com/urfave/cli/v2"

	"github.com/resct/resct-gpu/cuda"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/sweep"
	"github.com/resct/resct-gpu/train"
)

// Each run of a sweep has a process of its own, so that a crash or a broken GPU context ends only that run. The process
// reads its settings from standard input, and writes to standard output why the run failed, if it did. It saves and
// stops when a pipe from the sweep closes: a signal passed on could be its second, which would end it unsaved.
const workerFlag = "worker"

const visibleDevices = "CUDA_VISIBLE_DEVICES"

// sweepWorkers returns a worker for each usable GPU, or one for the CPU.
func sweepWorkers(c *cli.Context, log *sharedLog) ([]sweep.Worker, error) {
	gpus := 0
	err := onDevice(c, func(backend graph.Backend) error {
		if gpu, isGPU := backend.(*cuda.Backend); isGPU {
			gpus = gpu.Visible()
		}
		return nil
	})
	if err != nil || gpus == 0 {
		return []sweep.Worker{workerProcess([]string{"--device=cpu", "--precision=" + c.String("precision")}, log)}, err
	}
	return gpuWorkers(c.Context, gpuNames(os.Getenv(visibleDevices), gpus), log), nil
}

// gpuNames says what CUDA_VISIBLE_DEVICES must be to leave each of the visible GPUs alone.
func gpuNames(visible string, count int) []string {
	if listed := strings.Split(visible, ","); visible != "" {
		return listed[:min(count, len(listed))] // the driver ignores all from the first invalid one on
	}
	names := make([]string, count)
	for i := range names {
		names[i] = strconv.Itoa(i)
	}
	return names
}

// gpuWorkers tries all but the first GPU, which is known to open. One that does not would fail run after run.
func gpuWorkers(ctx context.Context, names []string, log *sharedLog) (workers []sweep.Worker) {
	var usable []string
	for i, name := range names {
		worker := workerProcess([]string{"--device=cuda"}, log, visibleDevices+"="+strings.TrimSpace(name))
		if i > 0 {
			if err := worker(ctx, sweep.Run{Name: "GPU " + name}); err != nil {
				fmt.Fprintf(log, "Warning: GPU %s is left out: %v\n", name, err)
				continue
			}
		}
		workers, usable = append(workers, worker), append(usable, name)
	}
	fmt.Fprintf(log, "GPUs: %s\n", strings.Join(usable, ", "))
	return workers
}

func workerProcess(deviceFlags []string, log *sharedLog, environment ...string) sweep.Worker {
	return func(ctx context.Context, run sweep.Run) error {
		program, noProgram := os.Executable()
		settings, noSettings := run.Config.TOML()
		if err := errors.Join(noProgram, noSettings); err != nil {
			return err
		}
		held, lifeline, err := os.Pipe()
		if err != nil {
			return err
		}
		defer held.Close()
		defer lifeline.Close()
		var complaint strings.Builder
		arguments := append([]string{"sweep", "--" + workerFlag, "--config=/dev/stdin", "--out=" + run.Dir}, deviceFlags...)
		process := exec.CommandContext(ctx, program, arguments...)
		process.Env, process.Stdin, process.Stdout = append(os.Environ(), environment...), strings.NewReader(settings), &complaint
		process.ExtraFiles, process.Cancel = []*os.File{held}, lifeline.Close
		progress, err := process.StderrPipe()
		if err != nil {
			return err
		}
		if err := process.Start(); err != nil {
			return err
		}
		log.copyLines(run.Name, progress)
		switch err := process.Wait(); {
		case complaint.Len() > 0:
			return errors.New(complaint.String())
		case process.ProcessState == nil || !process.ProcessState.Success():
			return fmt.Errorf("its process ended: %w", err)
		}
		return nil
	}
}

// serveRun is the worker's process. Without a run folder it only opens the device.
func serveRun(c *cli.Context) error {
	ctx, stop := context.WithCancelCause(c.Context)
	defer stop(nil)
	go func() {
		const firstExtraFile = 3
		_, _ = io.Copy(io.Discard, os.NewFile(firstExtraFile, "lifeline"))
		stop(errors.New("the sweep was stopped"))
	}()
	err := onDevice(c, func(backend graph.Backend) error {
		if c.String("out") == "" {
			return nil
		}
		var config train.Config // the file has every setting
		err := config.ReadFile(c.String("config"))
		if err == nil {
			_, err = train.Run(ctx, config, c.String("out"), backend, c.App.ErrWriter)
		}
		return err
	})
	if err != nil {
		_, err = fmt.Fprint(c.App.Writer, err)
	}
	return err
}

// A sharedLog keeps the lines of several workers whole.
type sharedLog struct {
	mutex sync.Mutex
	out   io.Writer
}

func (l *sharedLog) Write(line []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.out.Write(line)
}

func (l *sharedLog) copyLines(name string, from io.Reader) {
	lines := bufio.NewReader(from)
	for {
		line, _ := lines.ReadString('\n')
		if line == "" {
			return
		}
		fmt.Fprintf(l, "[%s] %s\n", name, strings.TrimSuffix(line, "\n"))
	}
}
