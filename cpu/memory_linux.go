package cpu

import "golang.org/x/sys/unix"

// preferHugePages spares the processor most of its page walks. It is only advice, so a refusal changes nothing.
func preferHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }
