package device

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/resct/resct-gpu/cpu"
	"github.com/resct/resct-gpu/cuda"
)

var errNoDriver = errors.New("no driver")

// hostWith makes a host with no usable GPU from words that are either NAME=VALUE or the path of a file.
func hostWith(description string) host {
	variables, root := map[string]string{}, fstest.MapFS{}
	for word := range strings.FieldsSeq(description) {
		if name, value, ok := strings.Cut(word, "="); ok {
			variables[name] = value
		} else {
			root[word[1:]] = &fstest.MapFile{}
		}
	}
	return host{
		lookupEnv: func(name string) (string, bool) { value, ok := variables[name]; return value, ok },
		root:      root,
		openGPU:   func() (*cuda.Backend, error) { return nil, errNoDriver },
	}
}

func TestAutoTakesTheCPUUnlessAGPUWasGiven(t *testing.T) {
	for _, c := range []struct{ name, host, evidence string }{
		{"no GPU", "", ""},
		{"laptop with an old GPU", "/dev/nvidia0 /dev/nvidiactl", ""},
		{"workstation with a profile", "/dev/nvidia0 CUDA_VISIBLE_DEVICES=0", ""},
		{"WSL", "/dev/dxg", ""},
		{"image without --gpus", "/.dockerenv NVIDIA_VISIBLE_DEVICES=all", ""},
		{"container with the driver alone", "/.dockerenv /dev/nvidiactl /dev/nvidia-uvm NVIDIA_VISIBLE_DEVICES=none", ""},
		{"container that hides its GPU", "/.dockerenv /dev/nvidia0 CUDA_VISIBLE_DEVICES=", ""},
		{"pod without a GPU", "KUBERNETES_SERVICE_HOST=api NVIDIA_VISIBLE_DEVICES=all", ""},
		{"Apptainer without --nv", "/.singularity.d/libs/other /dev/nvidia0 NVIDIA_VISIBLE_DEVICES=all", ""},
		{"CPU job on a GPU node", "SLURM_JOB_ID=7 /dev/nvidia0", ""},
		{"CPU job in old Slurm", "SLURM_JOB_ID=7 CUDA_VISIBLE_DEVICES=NoDevFiles", ""},
		{"step with --gres=none", "SLURM_JOB_ID=7 SLURM_JOB_GPUS=0", ""},
		{"job that hides its GPU", "SLURM_JOB_ID=7 SLURM_GPUS_ON_NODE=1 CUDA_VISIBLE_DEVICES=-1", ""},
		{"login node after salloc", "SLURM_JOB_ID=7 SLURM_GPUS=1", ""},

		{"docker --gpus all", "/.dockerenv /dev/nvidia0 NVIDIA_VISIBLE_DEVICES=all", "/dev/nvidia0"},
		{"Docker on WSL", "/.dockerenv /dev/dxg", "/dev/dxg"},
		{"Podman with CDI", "/run/.containerenv /dev/nvidia6 NVIDIA_VISIBLE_DEVICES=void", "/dev/nvidia6"},
		{"Google's Kubernetes", "KUBERNETES_SERVICE_HOST=api /dev/nvidia3", "/dev/nvidia3"},
		{"pod with the wrong runtime", "KUBERNETES_SERVICE_HOST=api NVIDIA_VISIBLE_DEVICES=GPU-fe", "NVIDIA_VISIBLE_DEVICES=GPU-fe"},
		{"Apptainer --nv", "/.singularity.d/libs/libcuda.so.1", "/.singularity.d/libs/libcuda.so.1"},
		{"Slurm", "SLURM_JOB_ID=7 CUDA_VISIBLE_DEVICES=0", "CUDA_VISIBLE_DEVICES=0"},
		{"Slurm with another maker's GPU", "SLURM_JOB_ID=7 SLURM_GPUS_ON_NODE=1", "SLURM_GPUS_ON_NODE=1"},
		{"PBS with a MIG slice", "PBS_JOBID=7 CUDA_VISIBLE_DEVICES=MIG-fe", "CUDA_VISIBLE_DEVICES=MIG-fe"},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := hostWith(c.host)
			d, whyNotGPU, err := h.open(Options{})
			if c.evidence == "" {
				if _, isCPU := d.(*cpu.Backend); err != nil || !isCPU || !errors.Is(whyNotGPU, errNoDriver) {
					t.Errorf("got %v and the error %v", d, err)
				}
			} else if !errors.Is(err, errNoDriver) || !strings.Contains(err.Error(), "("+c.evidence+")") || !strings.Contains(err.Error(), "--device cpu") {
				t.Errorf("got %v and the error %v", d, err)
			}
			if d, _, err := h.open(Options{Precision: cpu.Float32}); (err == nil) != (c.evidence == "") {
				t.Errorf("float32 gives %v and the error %v", d, err)
			}
			if d, whyNotGPU, err := h.open(Options{Device: CPU}); err != nil || whyNotGPU != nil {
				t.Errorf("cpu gives %v and the error %v", d, err)
			}
			if d, _, err := h.open(Options{Device: CUDA}); !errors.Is(err, errNoDriver) {
				t.Errorf("cuda gives %v and the error %v", d, err)
			}
		})
	}
}

func TestAutoPrefersTheGPU(t *testing.T) {
	h, gpu := hostWith(""), new(cuda.Backend)
	h.openGPU = func() (*cuda.Backend, error) { return gpu, nil }
	if d, _, err := h.open(Options{Device: Auto}); err != nil || d != gpu {
		t.Errorf("it is not the GPU; the error is %v", err)
	}
}

func TestUseRefusesImpossibleOptions(t *testing.T) {
	for _, o := range []Options{{Device: "gpu"}, {Precision: "half"}, {Device: CUDA, Precision: cpu.Float32}} {
		if err := Use(o, io.Discard, nil); err == nil || err.Error() != o.Validate().Error() {
			t.Errorf("%v gives the error %v", o, err)
		}
	}
}
