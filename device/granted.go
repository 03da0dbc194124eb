package device

import (
	"io/fs"
	"regexp"
	"slices"
)

// gpuList matches a list of GPUs by number or UUID. It leaves out the ways to say that there are none ("", "-1",
// "none", "void", Slurm's "NoDevFiles"), and "all", which images set whether or not they will get a GPU.
var gpuList = regexp.MustCompile(`^\s*(\d|GPU-|MIG-)`)

// Slurm, PBS, LSF and HTCondor set these in a job, and name the job's GPUs in CUDA_VISIBLE_DEVICES.
var jobVariables = []string{"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "_CONDOR_JOB_AD"}

// grantedGPU returns the evidence that a scheduler or a container runtime gave this process a GPU, or "" if there is none.
// A GPU that is merely in the machine is no evidence, and nor is CUDA_VISIBLE_DEVICES from a shell's profile.
func (h host) grantedGPU() string {
	visible, restricted := h.lookupEnv("CUDA_VISIBLE_DEVICES")
	if restricted && !gpuList.MatchString(visible) {
		return "" // the GPUs are hidden on purpose
	}
	if restricted && slices.ContainsFunc(jobVariables, h.isSet) {
		return "CUDA_VISIBLE_DEVICES=" + visible
	}
	if count, _ := h.lookupEnv("SLURM_GPUS_ON_NODE"); count != "" && count != "0" {
		return "SLURM_GPUS_ON_NODE=" + count
	}
	// NVIDIA's Kubernetes plugin sets this even where a misconfigured runtime then mounts nothing.
	if asked, _ := h.lookupEnv("NVIDIA_VISIBLE_DEVICES"); gpuList.MatchString(asked) {
		return "NVIDIA_VISIBLE_DEVICES=" + asked
	}
	// Docker, Podman and Kubernetes show a container only the devices that it was given. WSL's GPU is dxg.
	if h.find(".dockerenv", "run/.containerenv") != "" || h.isSet("KUBERNETES_SERVICE_HOST") {
		return h.find("dev/nvidia[0-9]*", "dev/dxg")
	}
	// Apptainer shows all of the host's devices, but brings the driver only with --nv.
	return h.find(".singularity.d/libs/libcuda.so*")
}

func (h host) isSet(variable string) bool {
	value, _ := h.lookupEnv(variable)
	return value != ""
}

// find returns the path of the first file that matches a pattern, or "".
func (h host) find(patterns ...string) string {
	for _, pattern := range patterns {
		if paths, _ := fs.Glob(h.root, pattern); len(paths) > 0 {
			return "/" + paths[0]
		}
	}
	return ""
}
