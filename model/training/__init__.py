"""From labelled samples to a `Design`, in stages that studies can reuse."""
