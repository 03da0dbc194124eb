// Package shard splits a list of work over the tasks of a Slurm job array or a Kubernetes indexed job.
package shard

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A Shard is one of Count shares of a list. Index counts from 0.
type Shard struct{ Index, Count int }

// All is the whole list.
var All = Shard{0, 1}

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// Take returns every Count-th item. All shards must be given the same list.
func Take[T any](s Shard, items []T) (share []T) {
	for i, item := range items {
		if i%s.Count == s.Index {
			share = append(share, item)
		}
	}
	return share
}

// numbered wraps round, so that tasks 0 to n-1 and tasks 1 to n both cover the list.
func numbered(task, n int) Shard { return Shard{task % n, n} }

// Choose reads a flag of the form I/N or auto/N, or else the scheduler's variables, and says why it chose as it did.
// With neither it returns [All] and no reason.
func Choose(flag string, getenv func(string) string) (s Shard, why string, err error) {
	index, count, _ := strings.Cut(flag, "/")
	n, validCount := natural(count)
	i, validIndex := natural(index)
	switch {
	case flag == "":
	case !validCount || n == 0 || index != "auto" && (!validIndex || i > n):
		return s, "", fmt.Errorf("--shard needs I/N, with I from 0 to N-1 or from 1 to N, or auto/N, not %.40q", flag)
	case index != "auto":
		return numbered(i, n), "from --shard " + flag, nil
	}

	switch {
	case getenv(slurmPrefix+"ID") != "":
		a, err := readArray(getenv)
		if err != nil {
			return s, "", err
		}
		if flag == "" {
			return a.whole()
		}
		return a.partOf(n)
	case getenv(kubernetesIndex) != "":
		return indexedJob(getenv(kubernetesIndex), n)
	case flag != "":
		return s, "", fmt.Errorf("--shard %s works only in a Slurm job array or a Kubernetes indexed job: give I/N", flag)
	}
	return All, "", nil
}

func natural(text string) (int, bool) {
	n, err := strconv.Atoi(text)
	return n, err == nil && n >= 0
}

const optOut = "--shard 0/1 takes all the work"

const kubernetesIndex = "JOB_COMPLETION_INDEX"

func indexedJob(index string, n int) (Shard, string, error) {
	if n == 0 {
		return Shard{}, "", errors.New("a Kubernetes indexed job does not tell its pods how many they are: " +
			"give --shard auto/N, where N is its completions; " + optOut)
	}
	i, valid := natural(index)
	if !valid || i >= n {
		return Shard{}, "", fmt.Errorf("%s is %.40q, which is not from 0 to %d: N in --shard auto/N must be the job's completions", kubernetesIndex, index, n-1)
	}
	return Shard{i, n}, fmt.Sprintf("as index %d of a Kubernetes indexed job", i), nil
}

const slurmPrefix = "SLURM_ARRAY_TASK_"

// An array is what Slurm tells one task of a job array.
type array struct{ task, first, last, step, count int }

func readArray(getenv func(string) string) (a array, err error) {
	read := func(name string, least int) int {
		text := getenv(slurmPrefix + name)
		n, valid := natural(text)
		if err == nil && (!valid || n < least) {
			err = fmt.Errorf("cannot tell this task's share of the Slurm array, as %s%s is %.40q: give --shard I/N", slurmPrefix, name, text)
		}
		return n
	}
	a = array{read("ID", 0), read("MIN", 0), read("MAX", 0), read("STEP", 1), read("COUNT", 1)}
	return a, err
}

func (a array) String() string {
	return fmt.Sprintf("task %d of a Slurm array of %d from %d to %d", a.task, a.count, a.first, a.last)
}

// whole divides the work among the array's own tasks. It refuses an array that is not evenly spaced from 0 or 1, which
// probably repeats some tasks of an earlier one: dividing the work again would give those tasks the wrong shares.
func (a array) whole() (Shard, string, error) {
	even := a.last-a.first == (a.count-1)*a.step && (a.task-a.first)%a.step == 0
	if !even || a.first > 1 || a.count == 1 {
		return Shard{}, "", fmt.Errorf("this is %s, which may be only part of a larger one: give --shard auto/N if the whole "+
			"array was 0 to N-1 or 1 to N, and otherwise I/N; %s", a, optOut)
	}
	return numbered(a.task/a.step, a.count), fmt.Sprintf("as %s (%s)", a, optOut), nil
}

// partOf treats the array as some or all of the tasks 0 to n-1, or 1 to n.
func (a array) partOf(n int) (Shard, string, error) {
	if a.last > n || a.last-a.first >= n {
		return Shard{}, "", fmt.Errorf("--shard auto/%d needs tasks from 0 to %d or from 1 to %d, but this is %s", n, n-1, n, a)
	}
	why := "as " + a.String()
	if a.count < n {
		why += fmt.Sprintf(", which leaves out %d of the %d shards", n-a.count, n)
	}
	return numbered(a.task, n), why, nil
}
