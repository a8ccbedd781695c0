"""Reading chat as text: disguises, markup, terms and scripts. Pure: no clock and no I/O."""
