package method

// resct is resolution consistency training. The student hears each clip at a random resolution, and must agree with
// the labels, with its own output at a milder resolution, and with the teacher:
//
//	loss = L_sup + L_usp + r(t)·L_TS
func resct(s *Step) {
	strong := s.StrongView()
	student, teacher := s.RunStudent(strong.Features), s.RunTeacher(strong.Features)

	s.Supervise(student, s.LabelsOf(strong))
	consistency := Distance(student.Slice(0, s.Labelled()), teacher.Slice(0, s.Labelled()))

	if u := s.UnlabeledPart(); u.Size() > 0 {
		target, output := s.RunFrozenStudent(s.WeakView().Features), u.Of(student)
		s.MinimiseUnsupervised(BCE(Frames(output), target.Frames).Add(BCE(Clips(output), target.Clips)))
		consistency = consistency.Add(Distance(output, u.Of(teacher)))
	}
	s.MinimiseRamped("consistency", 1, consistency)
}
