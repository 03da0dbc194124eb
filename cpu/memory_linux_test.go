package cpu

import (
	"math"
	"testing"
	"testing/fstest"
)

func TestCgroupLimit(t *testing.T) {
	limits := map[string]string{
		"sys/fs/cgroup/jobs/memory.max":              "3000\n",
		"sys/fs/cgroup/jobs/free/memory.max":         "max\n",
		"sys/fs/cgroup/jobs/tight/memory.max":        "2000\n",
		"sys/fs/cgroup/memory/memory.limit_in_bytes": "1000\n",
	}
	for groups, want := range map[string]uint64{
		"":                                   math.MaxUint64,
		"0::/\n":                             math.MaxUint64,
		"0::/jobs/free\n":                    3000,
		"0::/jobs/tight\n":                   2000,
		"2:cpu:/jobs/tight\n":                math.MaxUint64,
		"4:memory:/hidden/container\n0::/\n": 1000,
	} {
		root := fstest.MapFS{"proc/self/cgroup": {Data: []byte(groups)}}
		for path, text := range limits {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := cgroupLimit(root); got != want {
			t.Errorf("the limit of %q is %d, not %d", groups, got, want)
		}
	}
}
