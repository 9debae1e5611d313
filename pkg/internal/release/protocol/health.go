package protocol

import "time"

// StatusGracePeriod is how long a custom resource without a status waits for its controller before it counts as healthy.
const StatusGracePeriod = 10 * time.Second

// NoStatusYet is the message of an object during that period.
const NoStatusYet = "its controller has not written a status yet"
