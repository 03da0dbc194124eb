package train

import "github.com/resct/resct-gpu/features"

// resct is resolution consistency training. The student hears each clip at a random resolution, and must agree with
// the labels, with its own answer at a milder resolution, and with the teacher:
//
//	loss = L_sup + L_usp + r(t)·L_TS
func resct(s *step) {
	labelled, all, ratio := s.labelled(), s.clips(), s.config.ResolutionRatio

	strong := s.view(0, all, features.Policy{RateRatio: ratio, WindowRatio: ratio})
	student := s.student.Forward(strong.Features, s.learning())
	teacher := s.teacher.Forward(strong.Features, s.learning())

	s.minimise("supervised", s.supervised(student, strong.mix))
	consistency := distance(student.Slice(0, labelled), teacher.Slice(0, labelled))

	if s.unlabeled > 0 {
		weak := s.view(labelled, all, features.Policy{RateRatio: ratio, WindowRatio: 1})
		target, guess := s.frozenStudent(weak), student.Slice(labelled, all)
		s.minimise("unsupervised", bce(frames(guess), target.Frames).Add(bce(clips(guess), target.Clips)))
		consistency = consistency.Add(distance(guess, teacher.Slice(labelled, all)))
	}
	s.minimiseRamped("consistency", consistency)
}
