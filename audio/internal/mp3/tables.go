package mp3

// The tables of ISO/IEC 11172-3 and 13818-3.

// huffmanWords lists the words of each code in the order of their bits. A word is a letter for its length, from a for 1,
// and two hexadecimal digits: a pair of magnitudes or, from code 32 on, four bits. Codes 17 to 23 share the words of 16,
// and 25 to 31 those of 24.
var huffmanWords = [34]string{
	1: "c11c01b10a00",
	2: "f22f02e12e21e20c11c01c10a00",
	3: "f22f02e12e21e20c10b11b01b00",
	5: "h33h23g32f31g13g03g30g22f12f21f02f20c11c01c10a00",
	6: "g33g03f23f32f30e13e31e22e02d12d21d20c01b11c10c00",
	7: "j55j45j54j53i35i44i25i52h15h51i05i34h50i43i33h24h42g14g41g40h04h23h32h03g13g31g30g22f12e21f02f20d11c01c10a00",
	8: "k55k54j45i53j35j44i25i52i05h15h51i34i43i50i33h24h42h14g41h04h40h23h32h13h31h03h30f22f02f20d12d21b11c01c10b00",
	9: "i55i45h35h53i54i05h44h25h52h15g51g34g43h50h04g24g42g33g40f14f41f23f32e13e31f03f30e22e02d12d21d20c11c01c10c00",
	10: "k77k67k76k57k75k66j47j74j56j65j37j73j46k55k54j63i27i72j64j07i70i62j45j35i06j53j44h17h71i36i26j25j52i15i51j34j43h16h61h60" +
		"i05i50i24i42i33i04h14h41h40h23h32h03g13g31g30g22f12f21f02f20d11c01c10a00",
	11: "j77j67j76j75j66j47j74k57k55j56j65i37i73i46j45j54j35j53h27h72i64i07g71h17h70h36h63h60i44i25i52i05h15g62h26h06g16g61h51h34" +
		"h50i43i33h24h42h14h41h04h40g23g32f13f31g03g30f22e21d12e02e20c11c01c10b00",
	12: "j77j67i76i57i75i66i47i74i65h56h37i73i55h27h72h46h64h17h71i07i70h36h63h45h54h44i06i05g26g62g61h16h60h35h53h25h52g15g51g34" +
		"g43h50h04g24g42g14f33f41f23f32g40g03f30e13e31e22d12d21e02e20d00c11c01c10",
	13: "sFEsFCrFDqEDpFFpEFpDFpEEpCFpDEpBFpFBpCEpDCqAFqE9oECoDDpFApCDoBEoEBo9FoF9oEAoBDoDBo8FoF8oCCpAEp9Eo8Ep7Fp7EnF7nDAoADoBCoCB" +
		"oF6n6FnE8n5Fn9DnD9nF5nE7nACnBBn4FnF4oCAoE6nF3m3Fn8DnD8m2FmF2n6En9Cm0FnC9n5EmABn7DnD7m4EnC8nD6m3EmB9n9BnAAl1FlF1lF0mBAmE5" +
		"mE4m8Cm6DmE3lE2m2Em0El1ElE1mE0m5DmD5m7CmC7m4Dm8BmB8mD4m9AmA9m6ClC6l3DmD3m7Bl2DlD2l1DlB7m5CmC5m99m7AlC3mA7m97l4BkD1l0DlD0" +
		"l8AlA8l4ClC4l6BlB6k3Ck2CkC2k5BlB5l89k1CkC1l98l0CkC0lB4l6AlA6l79k3BkB3l88l5Ak2BlA5l69kA4l78l87k94l77l76jB2j1BjB1k0BkB0k96" +
		"k4Ak3AkA3k59k95j2AjA2j1AjA1k0Ak68jA0k86k49j93k39k58k85k67j29j92k57k75j38j83k66k47k74k56k65k73i19i91j09j90j48j84j72k46k64" +
		"i28i82i18j37j27i17i71j55j07j70j36j63j45j54j26j62j35h81i08i80i16i61i06i60j53j44i25i52i05h15h51i34i43i50i24i42i33h14g41h04" +
		"h40h23h32g13g31g03g30g22f12f21f02f20d11d01c10a00",
	15: "mFFmEFmFEmDFlEEmFDmCFmFCmDEmEDmBFlFBmCEmEClDDlAFlFAlBElEBlCDlDCl9FlF9lEAlBDlDBl8FlF8lCCl9ElE9l7FlF7lADlDAlBCl6FmAEm0FkCB" +
		"kF6l8ElE8l5Fl9DkF5k7EkE7kACkCAkBBlD9l8Dk4FkF4k3FkF3kD8kE6k2FkF2l6ElF0k1FkF1k9CkC9k5EkABkBAkE5k7DkD7k4EkE4k8CkC8k3Ek6DkD6" +
		"kE3k9BkB9k2EkAAkE2k1EkE1l0ElE0k5DkD5k7CkC7k4Dk8BjD4kB8k9AkA9k6CkC6k3DjD3jD2k2Dk0Dj1Dj7BjB7jD1k5CkD0jC5j8AjA8j4CjC4j6BjB6" +
		"k99k0Cj3CjC3j7AjA7jA6kC0k0BiC2j2Cj5BjB5j1Cj89j98jC1j4BjB4j6Aj3Bj79iB3j97j88j2Bj5AiB2jA5j1BiB1jB0j69j96j4AjA4j78j87j3AiA3" +
		"i59i95i2AiA2i1AiA1j0AjA0i68i86i49i94i39i93j77j09i58i85i29i67i76i92h91i19i90i48i84i57i75i38i83i66i47h28h82h18h81i74i08i80" +
		"i56i65i37i73i46h27h72h64h17h55h71i07i70h36h63h45h54h26h62h16i06i60h35g61h53h44g25g52g15g51h05h50g34g43g24g42g33f41g14g04" +
		"f23f32g40g03f13f31f30e22e12e21e02e20c11d01d10c00",
	16: "kEFkFEkDFkFDkCFkFCkBFkFBjAFkFAk9FkF9kF8j8Fj7FjF7j6FjF6hFFj5FjF5i4FiF4iF3iF0j3FpCEqECqDDoDEoE9pEApD9nEEoEDoEBnBEnCDoDCoDB" +
		"nAEnCCoADoDAo7EoACnCAoC9o7Dn5EmBDhF2i2Fi0Fh1FhF1m9EnBCnCBn8EnE8n9DnE7nBBn8DnD8n6EmE6m9CnABnBAnE5nD7m4EnE4n8CmC8m3Em6DnD6" +
		"n9BnB9nAAmE1mD4nB8nA9m7BnB7nD0lE3m0EmE0m5DmD5m7CmC7m4Dm8Bm9Am6CmC6m3Dm5CmC5l0Dm8AmA8m99m4CmB6m7Al3Cm5Bm89l1ClC0m98m79kE2" +
		"l2El1ElD3l2DlD2lD1l3Bm97m88k1DlC4l6BlC3lA7k2ClC2lB5lC1l0Cl4BlB4l6AlA6kB3l5AlA5k2BkB2k1BkB1l0BlB0l69l96l4AlA4l78l87kA3l3A" +
		"l59k2Al95l68kA1l86l77k94l49l57k67jA2j1Ak0AkA0k39k93k58k85j29j92k76k09j19j91k90k48k84k75k38k83k66k28j82k47k74j18j81j80k08" +
		"k56j37j73k65k46j27j72k64k55j07i17i71j70j36j63j45j54j26i62i16i61j06j60i53j35j44i25i52h51i15i05i34i43i50i24i42i33h14h41i04" +
		"i40h23h32g13g31h03h30g22f12f21f02f20d11d01c10a00",
	24: "hEFhFEhDFhFDhCFhFChBFhFBgFAhAFh9FgF9gF8h8Fh7FgF7g6FgF6g5FgF5g4FgF4g3FgF3g2FgF2gF1h1FhF0i0FkEEkDEkEDkCEkECkDDkBEkEBkCDkDC" +
		"kAEkEAkBDkDBkCCk9EkE9kADkDAkBCkCBk8EkE8k9DkD9k7EkE7kACdFFkCAkBBk8DkD8l0ElE0k0DjE6k6Ek9CjC9j5EjBAjE5kABk7DjD7jE4j8CjC8k4E" +
		"k2Ej3Ej6DjD6jE3j9BjB9jAAjE2j1EjE1j5DjD5j7CjC7j4Dj8BjB8jD4j9AjA9j6CjC6j3DjD3j2DjD2j1Dj7BjB7jD1j5CjC5j8AjA8j99j4CjC4j6BjB6" +
		"kD0k0Cj3CjC3j7AjA7j2CjC2j5BjB5j1Cj89j98jC1j4BkC0k0Bj3BkB0k0Aj1AiB4j6AjA6j79j97kA0k09j90iB3i88j2Bj5AiB2jA5j1BjB1j69i96iA4" +
		"j4Aj78i87i3AiA3i59i95i2AiA2iA1i68i86i77i49i94i39i93i58i85i29i67i76i92i19i91i48i84i57i75i38i83i66i28i82i18i47i74i81j08j80" +
		"i56i65i17j07j70h73i37i27h72h46h64h55h71h36h63h45h54h26h62h16h61i06i60h35h53h44h25h52h15i05i50g51h34h43g24g42g33g14g41h04" +
		"h40g23g32f13f31g03g30f22e12e21f02f20d11d01d10d00",
	32: "f0Bf0Ff0Df0Ef07f05e09e06e03e0Ae0Cd02d01d04d08a00",
	33: "d0Fd0Ed0Dd0Cd0Bd0Ad09d08d07d06d05d04d03d02d01d00",
}

// lowPass is the first half of the filter bank's symmetric filter, in units of 2⁻¹⁶.
var lowPass = [257]int32{
	0, -1, -1, -1, -1, -1, -1, -2, -2, -2, -2, -3, -3, -4, -4, -5,
	-5, -6, -7, -7, -8, -9, -10, -11, -13, -14, -16, -17, -19, -21, -24, -26,
	-29, -31, -35, -38, -41, -45, -49, -53, -58, -63, -68, -73, -79, -85, -91, -97,
	-104, -111, -117, -125, -132, -139, -147, -154, -161, -169, -176, -183, -190, -196, -202, -208,
	-213, -218, -222, -225, -227, -228, -228, -227, -224, -221, -215, -208, -200, -189, -177, -163,
	-146, -127, -106, -83, -57, -29, 2, 36, 72, 111, 153, 197, 244, 294, 347, 401,
	459, 519, 581, 645, 711, 779, 848, 919, 991, 1064, 1137, 1210, 1283, 1356, 1428, 1498,
	1567, 1634, 1698, 1759, 1817, 1870, 1919, 1962, 2001, 2032, 2057, 2075, 2085, 2087, 2080, 2063,
	2037, 2000, 1952, 1893, 1822, 1739, 1644, 1535, 1414, 1280, 1131, 970, 794, 605, 402, 185,
	-45, -288, -545, -814, -1095, -1388, -1692, -2006, -2330, -2663, -3004, -3351, -3705, -4063, -4425, -4788,
	-5153, -5517, -5879, -6237, -6589, -6935, -7271, -7597, -7910, -8209, -8491, -8755, -8998, -9219, -9416, -9585,
	-9727, -9838, -9916, -9959, -9966, -9935, -9863, -9750, -9592, -9389, -9139, -8840, -8492, -8092, -7640, -7134,
	-6574, -5959, -5288, -4561, -3776, -2935, -2037, -1082, -70, 998, 2122, 3300, 4533, 5818, 7154, 8540,
	9975, 11455, 12980, 14548, 16155, 17799, 19478, 21189, 22929, 24694, 26482, 28289, 30112, 31947, 33791, 35640,
	37489, 39336, 41176, 43006, 44821, 46617, 48390, 50137, 51853, 53534, 55178, 56778, 58333, 59838, 61289, 62684,
	64019, 65290, 66494, 67629, 68692, 69679, 70590, 71420, 72169, 72835, 73415, 73908, 74313, 74630, 74856, 74992,
	75038,
}

// bandWidths has the lines in each scale factor band of a long and of a short block, by sampling rate.
var bandWidths = map[int]*widths{
	48000: {
		[]int{4, 4, 4, 4, 4, 4, 6, 6, 6, 8, 10, 12, 16, 18, 22, 28, 34, 40, 46, 54, 54, 192},
		[]int{4, 4, 4, 4, 6, 6, 10, 12, 14, 16, 20, 26, 66},
	},
	44100: {
		[]int{4, 4, 4, 4, 4, 4, 6, 6, 8, 8, 10, 12, 16, 20, 24, 28, 34, 42, 50, 54, 76, 158},
		[]int{4, 4, 4, 4, 6, 8, 10, 12, 14, 18, 22, 30, 56},
	},
	32000: {
		[]int{4, 4, 4, 4, 4, 4, 6, 6, 8, 10, 12, 16, 20, 24, 30, 38, 46, 56, 68, 84, 102, 26},
		[]int{4, 4, 4, 4, 6, 8, 12, 16, 20, 26, 34, 42, 12},
	},
	24000: {
		[]int{6, 6, 6, 6, 6, 6, 8, 10, 12, 14, 16, 18, 22, 26, 32, 38, 46, 54, 62, 70, 76, 36},
		[]int{4, 4, 4, 6, 8, 10, 12, 14, 18, 24, 32, 44, 12},
	},
	22050: {widths16000.long, []int{4, 4, 4, 6, 6, 8, 10, 14, 18, 26, 32, 42, 18}},
	16000: &widths16000,
	12000: &widths16000,
	11025: &widths16000,
	8000: {
		[]int{12, 12, 12, 12, 12, 12, 16, 20, 24, 28, 32, 40, 48, 56, 64, 76, 90, 2, 2, 2, 2, 2},
		[]int{8, 8, 8, 12, 16, 20, 24, 28, 36, 2, 2, 2, 26},
	},
}

type widths struct{ long, short []int }

var widths16000 = widths{
	[]int{6, 6, 6, 6, 6, 6, 8, 10, 12, 14, 16, 20, 24, 28, 32, 38, 46, 52, 60, 68, 58, 54},
	[]int{4, 4, 4, 6, 8, 10, 12, 14, 18, 24, 30, 40, 18},
}

// escapeBits is the size of the number that is added to a magnitude of 15, by code.
var escapeBits = [32]uint{16: 1, 2, 3, 4, 6, 8, 10, 13, 4, 5, 6, 7, 8, 9, 11, 13}

// emphasis may be added to the scale factors of a long block.
var emphasis = [maxBands]int{11: 1, 1, 1, 1, 2, 2, 3, 3, 3, 2}

// factorBits is the size of MPEG-1's lower and upper scale factors.
var factorBits = [16][2]int{
	{0, 0}, {0, 1}, {0, 2}, {0, 3}, {3, 0}, {1, 1}, {1, 2}, {1, 3}, {2, 1}, {2, 2}, {2, 3}, {3, 1}, {3, 2}, {3, 3}, {4, 2}, {4, 3},
}

// factorCounts has the scale factors in each of four groups, for long, short and mixed blocks. MPEG-2 has six schemes,
// and the last is MPEG-1's.
var factorCounts = [7][shapes][4]int{
	{{6, 5, 5, 5}, {9, 9, 9, 9}, {6, 9, 9, 9}},
	{{6, 5, 7, 3}, {9, 9, 12, 6}, {6, 9, 12, 6}},
	{{11, 10, 0, 0}, {18, 18, 0, 0}, {15, 18, 0, 0}},
	{{7, 7, 7, 0}, {12, 12, 12, 0}, {6, 15, 12, 0}},
	{{6, 6, 6, 3}, {12, 9, 9, 6}, {6, 12, 9, 6}},
	{{8, 8, 5, 0}, {15, 12, 9, 0}, {6, 18, 9, 0}},
	{{6, 5, 5, 5}, {9, 9, 6, 12}, {8, 9, 6, 12}},
}

// aliasSlopes are the tangents of the angles by which the lines on both sides of a subband's edge are rotated.
var aliasSlopes = [aliased]float64{-0.6, -0.535, -0.33, -0.185, -0.095, -0.041, -0.0142, -0.0037}
