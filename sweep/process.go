package sweep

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

	"github.com/resct/resct-gpu/device"
	"github.com/resct/resct-gpu/train"
)

// A Command returns the command line of a program that calls [Serve] with the same arguments.
type Command func(dir string, on device.Options) []string

// TrainInProcesses is [Sweep.Train] with a worker for each usable GPU, or one for the CPU. Each run gets its own
// process, so that a crash or a broken GPU context ends only that run. It saves and returns the table, also if some runs
// failed. There is no table if the sweep was stopped, or could not begin.
func (s *Sweep) TrainInProcesses(ctx context.Context, runs []Run, on device.Options, command Command, log io.Writer) (*Table, error) {
	l := &launcher{command: command, log: &sharedLog{out: log}}
	workers, err := l.workers(ctx, on)
	if err != nil {
		return nil, err
	}
	failure := s.Train(ctx, runs, workers, l.log)
	if ctx.Err() != nil || errors.Is(failure, ErrUnconfirmed) {
		return nil, failure
	}
	table, err := s.Save()
	if err != nil {
		err = fmt.Errorf("cannot save the table: %w", err)
	}
	return table, errors.Join(failure, err)
}

// A launcher starts the processes of a sweep.
type launcher struct {
	command Command
	log     *sharedLog
}

const visibleDevices = "CUDA_VISIBLE_DEVICES"

func (l *launcher) workers(ctx context.Context, on device.Options) ([]Worker, error) {
	gpus := 0
	err := device.Use(on, l.log, func(d *device.Device) error {
		if d.GPU != nil {
			gpus = d.GPU.Visible()
		}
		return nil
	})
	if err != nil || gpus == 0 {
		return []Worker{l.worker(device.Options{Device: device.CPU, Precision: on.Precision})}, err
	}
	return l.gpuWorkers(ctx, gpuNames(os.Getenv(visibleDevices), gpus)), nil
}

// gpuNames returns, for each visible GPU, the value of CUDA_VISIBLE_DEVICES that selects only that one.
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

// gpuWorkers leaves out the GPUs that cannot be opened, since every run on one would fail. The first was opened already.
func (l *launcher) gpuWorkers(ctx context.Context, names []string) (workers []Worker) {
	var usable []string
	for i, name := range names {
		worker := l.worker(device.Options{Device: device.CUDA}, visibleDevices+"="+strings.TrimSpace(name))
		if i > 0 {
			if err := worker(ctx, Run{Name: "GPU " + name}); err != nil {
				fmt.Fprintf(l.log, "Warning: GPU %s is left out: %v\n", name, err)
				continue
			}
		}
		workers, usable = append(workers, worker), append(usable, name)
	}
	fmt.Fprintf(l.log, "GPUs: %s\n", strings.Join(usable, ", "))
	return workers
}

// worker asks its process to stop by closing a pipe. It cannot send a signal: the process may have had the user's Ctrl-C
// too, and a second signal would end it before it has saved.
func (l *launcher) worker(on device.Options, environment ...string) Worker {
	return func(ctx context.Context, run Run) error {
		settings, err := run.Config.TOML()
		if err != nil {
			return err
		}
		stopReader, stopWriter, err := os.Pipe()
		if err != nil {
			return err
		}
		defer stopReader.Close()
		defer stopWriter.Close()
		var failure strings.Builder
		line := l.command(run.Dir, on)
		process := exec.CommandContext(ctx, line[0], line[1:]...)
		process.Env, process.Stdin, process.Stdout = append(os.Environ(), environment...), strings.NewReader(settings), &failure
		process.ExtraFiles, process.Cancel = []*os.File{stopReader}, stopWriter.Close
		progress, err := process.StderrPipe()
		if err != nil {
			return err
		}
		if err := process.Start(); err != nil {
			return err
		}
		l.log.copyLines(run.Name, progress)
		switch err := process.Wait(); {
		case failure.Len() > 0:
			return errors.New(failure.String())
		case process.ProcessState == nil || !process.ProcessState.Success():
			return fmt.Errorf("its process ended: %w", err)
		}
		return nil
	}
}

// Serve trains one run in a process that [Sweep.TrainInProcesses] started. It reads the settings from standard input,
// logs to standard error, and writes to standard output why the run failed, if it did. With no dir it only tries the
// device.
func Serve(ctx context.Context, dir string, on device.Options) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		const firstExtraFile = 3
		_, _ = io.Copy(io.Discard, os.NewFile(firstExtraFile, "stop"))
		stop(errors.New("the sweep was stopped"))
	}()
	err := device.Use(on, os.Stderr, func(d *device.Device) error {
		if dir == "" {
			return nil
		}
		var config train.Config // no preset is needed, as the input has every setting
		err := config.ReadFile("/dev/stdin")
		if err == nil {
			_, err = train.Run(ctx, config, dir, d.Backend, os.Stderr)
		}
		return err
	})
	if err != nil {
		_, err = fmt.Print(err)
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
