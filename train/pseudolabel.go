package train

import (
	"github.com/resct/resct-gpu/graph/nn"
	"github.com/resct/resct-gpu/model"
)

// fixMatch (Sohn et al., 2020) rounds the frozen student's answer q to a label.
func fixMatch(s *step) {
	pseudoLabel(s, func(q prediction) nn.Tensor { return above(q.probability, 0.5) })
}

// uda, unsupervised data augmentation (Xie et al., 2020), sharpens it to sigmoid(logit(q)/temperature).
func uda(s *step) {
	const temperature = 0.4
	pseudoLabel(s, func(q prediction) nn.Tensor {
		present, absent := q.logs()
		return present.Sub(absent).Scale(1 / temperature).Sigmoid()
	})
}

// pseudoLabel has no teacher. The student learns from its own answers q to the weak view, where those are confident:
//
//	loss = L_sup + BCE(f(u), label(q))·[q < 0.1 or q > 0.9]
func pseudoLabel(s *step, label func(q prediction) nn.Tensor) {
	strong := s.strongView()
	student := s.askStudent(strong.Features)
	s.supervise(student, s.labelsOf(strong))

	if u := s.unlabeledPart(); u.size() > 0 {
		frozen, guess := s.askFrozenStudent(s.weakView().Features), u.of(student)
		s.minimise("unsupervised", both(func(output func(model.Output) prediction) nn.Tensor {
			q := output(frozen)
			return output(guess).entropy(label(q)).Mul(outside(q.probability, 0.1, 0.9)).MeanAll()
		}))
	}
}
