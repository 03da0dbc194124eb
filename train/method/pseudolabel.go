package method

import (
	"github.com/resct/resct-gpu/graph/nn"
	"github.com/resct/resct-gpu/model"
)

// fixMatch (Sohn et al., 2020) rounds the frozen student's output q to a label.
func fixMatch(s *Step) {
	pseudoLabel(s, func(q Prediction) nn.Tensor { return above(q.Probability, 0.5) })
}

// uda, unsupervised data augmentation (Xie et al., 2020), sharpens it to sigmoid(logit(q)/temperature).
func uda(s *Step) {
	const temperature = 0.4
	pseudoLabel(s, func(q Prediction) nn.Tensor {
		present, absent := q.Logs()
		return present.Sub(absent).Scale(1 / temperature).Sigmoid()
	})
}

// pseudoLabel has no teacher. The student learns from its own outputs q on the weak view, where those are confident:
//
//	loss = L_sup + BCE(f(u), label(q))·[q < 0.1 or q > 0.9]
func pseudoLabel(s *Step, label func(q Prediction) nn.Tensor) {
	strong := s.StrongView()
	student := s.RunStudent(strong.Features)
	s.Supervise(student, s.LabelsOf(strong))

	if u := s.UnlabeledPart(); u.Size() > 0 {
		frozen, unlabeled := s.RunFrozenStudent(s.WeakView().Features), u.Of(student)
		s.MinimiseUnsupervised(both(func(output func(model.Output) Prediction) nn.Tensor {
			q := output(frozen)
			return output(unlabeled).Entropy(label(q)).Mul(outside(q.Probability, 0.1, 0.9)).MeanAll()
		}))
	}
}
