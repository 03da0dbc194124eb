package sweep

import (
	"bufio"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"

	"github.com/resct/resct-gpu/cuda"
	"github.com/resct/resct-gpu/device"
	"github.com/resct/resct-gpu/graph"
	"github.com/resct/resct-gpu/internal/pin"
	"github.com/resct/resct-gpu/train"
)

// TrainInProcesses is [Sweep.Train] with a worker for each usable GPU, or one for the CPU. Each run gets its own
// process, so that a crash or a broken GPU context ends only that run. command is a command line that calls [Serve].
// It saves and returns the table, also if some runs failed. There is no table if the sweep was stopped, or could not begin.
func (s *Sweep) TrainInProcesses(ctx context.Context, runs []Run, on device.Options, command []string, log io.Writer) (*Table, error) {
	if err := s.findData(); err != nil {
		return nil, err
	}
	if err := s.checkTables(); err != nil {
		return nil, err
	}
	l := &launcher{command: command, log: &sharedLog{out: log}}
	workers, err := l.workers(ctx, on)
	if err != nil {
		return nil, err
	}
	failure := s.Train(ctx, runs, workers, l.log)
	if ctx.Err() != nil || errors.Is(failure, ErrUnconfirmed) || errors.Is(failure, pin.ErrMoved) {
		return nil, failure
	}
	table, err := s.save(log)
	if err != nil {
		err = fmt.Errorf("cannot save the table: %w", err)
	}
	return table, errors.Join(failure, err)
}

// A launcher starts the processes of a sweep.
type launcher struct {
	command []string
	log     *sharedLog
}

const visibleDevices = "CUDA_VISIBLE_DEVICES"

func (l *launcher) workers(ctx context.Context, on device.Options) ([]Worker, error) {
	gpus := 0
	err := device.Use(on, l.log, func(backend graph.Backend) error {
		if gpu, ok := backend.(*cuda.Backend); ok {
			gpus = gpu.Visible()
		}
		return nil
	})
	if err != nil || gpus == 0 {
		return []Worker{l.worker(device.Options{Device: device.CPU, Precision: on.Precision})}, err
	}
	return l.gpuWorkers(ctx, device.Options{Device: device.CUDA}, gpuNames(os.Getenv(visibleDevices), gpus)), nil
}

// gpuNames returns, for each visible GPU, the value of CUDA_VISIBLE_DEVICES that selects only that one.
func gpuNames(visible string, count int) []string {
	if listed := strings.Split(visible, ","); visible != "" {
		return listed[:min(count, len(listed))] // the driver stops reading the list at the first invalid name
	}
	names := make([]string, count)
	for i := range names {
		names[i] = strconv.Itoa(i)
	}
	return names
}

// gpuWorkers leaves out the GPUs that cannot be opened, since every run on one would fail. The first was opened already.
func (l *launcher) gpuWorkers(ctx context.Context, on device.Options, names []string) (workers []Worker) {
	var usable []string
	for i, name := range names {
		worker := l.worker(on, visibleDevices+"="+strings.TrimSpace(name))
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

// A job is what a worker's process reads from its standard input.
type job struct {
	Dir      string // empty if the process is only to try the device
	Settings string // as TOML
	Device   device.Options
}

// worker asks its process to stop by closing its standard input. It cannot send a signal: the process may have had the
// user's Ctrl-C too, and a second signal would end it before it has saved.
func (l *launcher) worker(on device.Options, environment ...string) Worker {
	return func(ctx context.Context, run Run) error {
		settings, err := run.Config.TOML()
		if err != nil {
			return err
		}
		var failure strings.Builder
		process := exec.CommandContext(ctx, l.command[0], l.command[1:]...)
		input, noInput := process.StdinPipe()
		progress, noProgress := process.StderrPipe()
		if err := cmp.Or(noInput, noProgress); err != nil {
			return err
		}
		process.Env, process.Stdout, process.Cancel = append(os.Environ(), environment...), &failure, input.Close
		if err := process.Start(); err != nil {
			return err
		}
		_ = gob.NewEncoder(input).Encode(job{run.Dir, settings, on}) // if the process has ended, Wait says why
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

// Serve trains one run in a process that [Sweep.TrainInProcesses] started. It reads its job from standard input, logs to
// standard error, and writes to standard output why the run failed, if it did.
func Serve(ctx context.Context) error {
	var j job
	if err := gob.NewDecoder(os.Stdin).Decode(&j); err != nil {
		return fmt.Errorf("the sweep sent no run: %w", err)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop(errors.New("the sweep was stopped"))
	}()
	err := device.Use(j.Device, os.Stderr, func(backend graph.Backend) error {
		if j.Dir == "" {
			return nil
		}
		var config train.Config // no preset is needed, as the job has every setting
		err := config.Decode("the sweep's settings", j.Settings)
		if err == nil {
			_, err = train.Run(ctx, config, j.Dir, backend, os.Stderr)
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
