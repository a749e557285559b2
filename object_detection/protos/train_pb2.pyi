from object_detection.protos import optimizer_pb2 as _optimizer_pb2
from object_detection.protos import preprocessor_pb2 as _preprocessor_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CheckpointVersion(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
    UNKNOWN: _ClassVar[CheckpointVersion]
    V1: _ClassVar[CheckpointVersion]
    V2: _ClassVar[CheckpointVersion]

class MetricMode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
    MAX: _ClassVar[MetricMode]
    MIN: _ClassVar[MetricMode]
UNKNOWN: CheckpointVersion
V1: CheckpointVersion
V2: CheckpointVersion
MAX: MetricMode
MIN: MetricMode

class TrainConfig(_message.Message):
    __slots__ = ["batch_size", "data_augmentation_options", "sync_replicas", "keep_checkpoint_every_n_hours", "optimizer", "gradient_clipping_by_norm", "fine_tune_checkpoint", "from_detection_checkpoint", "num_steps", "startup_delay_steps", "bias_grad_multiplier", "freeze_variables", "replicas_to_aggregate", "batch_queue_capacity", "num_batch_queue_threads", "prefetch_queue_capacity", "merge_multiple_label_boxes", "add_regularization_loss", "load_all_detection_checkpoint_vars", "max_number_of_boxes", "unpad_groundtruth_tensors", "fine_tune_checkpoint_type", "retain_original_images", "update_trainable_variables", "use_bfloat16", "fine_tune_checkpoint_version", "run_fine_tune_checkpoint_dummy_computation", "use_multiclass_scores", "summarize_gradients", "max_to_keep", "save_interval_secs", "save_interval_steps", "keep_checkpoint_every_n_steps", "keep_best", "max_checkpoint_disk_mb", "keep_spread", "keep_steps", "save_interval_epochs", "eval_interval_steps", "eval_interval_secs", "eval_start_delay_secs", "eval_max_time_fraction", "early_stopping", "eval_interval_epochs", "reduce_on_plateau", "stop_after_secs", "keep_optimizer_state", "eval_interval_fraction", "eval_sample_size", "save_summaries_secs", "save_summaries_steps", "histogram_interval_steps", "save_graph", "max_event_disk_mb", "log_interval_steps", "seed"]
    BATCH_SIZE_FIELD_NUMBER: _ClassVar[int]
    DATA_AUGMENTATION_OPTIONS_FIELD_NUMBER: _ClassVar[int]
    SYNC_REPLICAS_FIELD_NUMBER: _ClassVar[int]
    KEEP_CHECKPOINT_EVERY_N_HOURS_FIELD_NUMBER: _ClassVar[int]
    OPTIMIZER_FIELD_NUMBER: _ClassVar[int]
    GRADIENT_CLIPPING_BY_NORM_FIELD_NUMBER: _ClassVar[int]
    FINE_TUNE_CHECKPOINT_FIELD_NUMBER: _ClassVar[int]
    FROM_DETECTION_CHECKPOINT_FIELD_NUMBER: _ClassVar[int]
    NUM_STEPS_FIELD_NUMBER: _ClassVar[int]
    STARTUP_DELAY_STEPS_FIELD_NUMBER: _ClassVar[int]
    BIAS_GRAD_MULTIPLIER_FIELD_NUMBER: _ClassVar[int]
    FREEZE_VARIABLES_FIELD_NUMBER: _ClassVar[int]
    REPLICAS_TO_AGGREGATE_FIELD_NUMBER: _ClassVar[int]
    BATCH_QUEUE_CAPACITY_FIELD_NUMBER: _ClassVar[int]
    NUM_BATCH_QUEUE_THREADS_FIELD_NUMBER: _ClassVar[int]
    PREFETCH_QUEUE_CAPACITY_FIELD_NUMBER: _ClassVar[int]
    MERGE_MULTIPLE_LABEL_BOXES_FIELD_NUMBER: _ClassVar[int]
    ADD_REGULARIZATION_LOSS_FIELD_NUMBER: _ClassVar[int]
    LOAD_ALL_DETECTION_CHECKPOINT_VARS_FIELD_NUMBER: _ClassVar[int]
    MAX_NUMBER_OF_BOXES_FIELD_NUMBER: _ClassVar[int]
    UNPAD_GROUNDTRUTH_TENSORS_FIELD_NUMBER: _ClassVar[int]
    FINE_TUNE_CHECKPOINT_TYPE_FIELD_NUMBER: _ClassVar[int]
    RETAIN_ORIGINAL_IMAGES_FIELD_NUMBER: _ClassVar[int]
    UPDATE_TRAINABLE_VARIABLES_FIELD_NUMBER: _ClassVar[int]
    USE_BFLOAT16_FIELD_NUMBER: _ClassVar[int]
    FINE_TUNE_CHECKPOINT_VERSION_FIELD_NUMBER: _ClassVar[int]
    RUN_FINE_TUNE_CHECKPOINT_DUMMY_COMPUTATION_FIELD_NUMBER: _ClassVar[int]
    USE_MULTICLASS_SCORES_FIELD_NUMBER: _ClassVar[int]
    SUMMARIZE_GRADIENTS_FIELD_NUMBER: _ClassVar[int]
    MAX_TO_KEEP_FIELD_NUMBER: _ClassVar[int]
    SAVE_INTERVAL_SECS_FIELD_NUMBER: _ClassVar[int]
    SAVE_INTERVAL_STEPS_FIELD_NUMBER: _ClassVar[int]
    KEEP_CHECKPOINT_EVERY_N_STEPS_FIELD_NUMBER: _ClassVar[int]
    KEEP_BEST_FIELD_NUMBER: _ClassVar[int]
    MAX_CHECKPOINT_DISK_MB_FIELD_NUMBER: _ClassVar[int]
    KEEP_SPREAD_FIELD_NUMBER: _ClassVar[int]
    KEEP_STEPS_FIELD_NUMBER: _ClassVar[int]
    SAVE_INTERVAL_EPOCHS_FIELD_NUMBER: _ClassVar[int]
    EVAL_INTERVAL_STEPS_FIELD_NUMBER: _ClassVar[int]
    EVAL_INTERVAL_SECS_FIELD_NUMBER: _ClassVar[int]
    EVAL_START_DELAY_SECS_FIELD_NUMBER: _ClassVar[int]
    EVAL_MAX_TIME_FRACTION_FIELD_NUMBER: _ClassVar[int]
    EARLY_STOPPING_FIELD_NUMBER: _ClassVar[int]
    EVAL_INTERVAL_EPOCHS_FIELD_NUMBER: _ClassVar[int]
    REDUCE_ON_PLATEAU_FIELD_NUMBER: _ClassVar[int]
    STOP_AFTER_SECS_FIELD_NUMBER: _ClassVar[int]
    KEEP_OPTIMIZER_STATE_FIELD_NUMBER: _ClassVar[int]
    EVAL_INTERVAL_FRACTION_FIELD_NUMBER: _ClassVar[int]
    EVAL_SAMPLE_SIZE_FIELD_NUMBER: _ClassVar[int]
    SAVE_SUMMARIES_SECS_FIELD_NUMBER: _ClassVar[int]
    SAVE_SUMMARIES_STEPS_FIELD_NUMBER: _ClassVar[int]
    HISTOGRAM_INTERVAL_STEPS_FIELD_NUMBER: _ClassVar[int]
    SAVE_GRAPH_FIELD_NUMBER: _ClassVar[int]
    MAX_EVENT_DISK_MB_FIELD_NUMBER: _ClassVar[int]
    LOG_INTERVAL_STEPS_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    batch_size: int
    data_augmentation_options: _containers.RepeatedCompositeFieldContainer[_preprocessor_pb2.PreprocessingStep]
    sync_replicas: bool
    keep_checkpoint_every_n_hours: float
    optimizer: _optimizer_pb2.Optimizer
    gradient_clipping_by_norm: float
    fine_tune_checkpoint: str
    from_detection_checkpoint: bool
    num_steps: int
    startup_delay_steps: float
    bias_grad_multiplier: float
    freeze_variables: _containers.RepeatedScalarFieldContainer[str]
    replicas_to_aggregate: int
    batch_queue_capacity: int
    num_batch_queue_threads: int
    prefetch_queue_capacity: int
    merge_multiple_label_boxes: bool
    add_regularization_loss: bool
    load_all_detection_checkpoint_vars: bool
    max_number_of_boxes: int
    unpad_groundtruth_tensors: bool
    fine_tune_checkpoint_type: str
    retain_original_images: bool
    update_trainable_variables: _containers.RepeatedScalarFieldContainer[str]
    use_bfloat16: bool
    fine_tune_checkpoint_version: CheckpointVersion
    run_fine_tune_checkpoint_dummy_computation: bool
    use_multiclass_scores: bool
    summarize_gradients: bool
    max_to_keep: int
    save_interval_secs: float
    save_interval_steps: int
    keep_checkpoint_every_n_steps: int
    keep_best: _containers.RepeatedCompositeFieldContainer[KeepBest]
    max_checkpoint_disk_mb: float
    keep_spread: int
    keep_steps: _containers.RepeatedScalarFieldContainer[int]
    save_interval_epochs: float
    eval_interval_steps: int
    eval_interval_secs: float
    eval_start_delay_secs: float
    eval_max_time_fraction: float
    early_stopping: EarlyStopping
    eval_interval_epochs: float
    reduce_on_plateau: ReduceOnPlateau
    stop_after_secs: float
    keep_optimizer_state: int
    eval_interval_fraction: float
    eval_sample_size: int
    save_summaries_secs: float
    save_summaries_steps: int
    histogram_interval_steps: int
    save_graph: bool
    max_event_disk_mb: float
    log_interval_steps: int
    seed: int
    def __init__(self, batch_size: _Optional[int] = ..., data_augmentation_options: _Optional[_Iterable[_Union[_preprocessor_pb2.PreprocessingStep, _Mapping]]] = ..., sync_replicas: bool = ..., keep_checkpoint_every_n_hours: _Optional[float] = ..., optimizer: _Optional[_Union[_optimizer_pb2.Optimizer, _Mapping]] = ..., gradient_clipping_by_norm: _Optional[float] = ..., fine_tune_checkpoint: _Optional[str] = ..., from_detection_checkpoint: bool = ..., num_steps: _Optional[int] = ..., startup_delay_steps: _Optional[float] = ..., bias_grad_multiplier: _Optional[float] = ..., freeze_variables: _Optional[_Iterable[str]] = ..., replicas_to_aggregate: _Optional[int] = ..., batch_queue_capacity: _Optional[int] = ..., num_batch_queue_threads: _Optional[int] = ..., prefetch_queue_capacity: _Optional[int] = ..., merge_multiple_label_boxes: bool = ..., add_regularization_loss: bool = ..., load_all_detection_checkpoint_vars: bool = ..., max_number_of_boxes: _Optional[int] = ..., unpad_groundtruth_tensors: bool = ..., fine_tune_checkpoint_type: _Optional[str] = ..., retain_original_images: bool = ..., update_trainable_variables: _Optional[_Iterable[str]] = ..., use_bfloat16: bool = ..., fine_tune_checkpoint_version: _Optional[_Union[CheckpointVersion, str]] = ..., run_fine_tune_checkpoint_dummy_computation: bool = ..., use_multiclass_scores: bool = ..., summarize_gradients: bool = ..., max_to_keep: _Optional[int] = ..., save_interval_secs: _Optional[float] = ..., save_interval_steps: _Optional[int] = ..., keep_checkpoint_every_n_steps: _Optional[int] = ..., keep_best: _Optional[_Iterable[_Union[KeepBest, _Mapping]]] = ..., max_checkpoint_disk_mb: _Optional[float] = ..., keep_spread: _Optional[int] = ..., keep_steps: _Optional[_Iterable[int]] = ..., save_interval_epochs: _Optional[float] = ..., eval_interval_steps: _Optional[int] = ..., eval_interval_secs: _Optional[float] = ..., eval_start_delay_secs: _Optional[float] = ..., eval_max_time_fraction: _Optional[float] = ..., early_stopping: _Optional[_Union[EarlyStopping, _Mapping]] = ..., eval_interval_epochs: _Optional[float] = ..., reduce_on_plateau: _Optional[_Union[ReduceOnPlateau, _Mapping]] = ..., stop_after_secs: _Optional[float] = ..., keep_optimizer_state: _Optional[int] = ..., eval_interval_fraction: _Optional[float] = ..., eval_sample_size: _Optional[int] = ..., save_summaries_secs: _Optional[float] = ..., save_summaries_steps: _Optional[int] = ..., histogram_interval_steps: _Optional[int] = ..., save_graph: bool = ..., max_event_disk_mb: _Optional[float] = ..., log_interval_steps: _Optional[int] = ..., seed: _Optional[int] = ...) -> None: ...

class KeepBest(_message.Message):
    __slots__ = ["metric", "count", "mode"]
    METRIC_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    metric: str
    count: int
    mode: MetricMode
    def __init__(self, metric: _Optional[str] = ..., count: _Optional[int] = ..., mode: _Optional[_Union[MetricMode, str]] = ...) -> None: ...

class EarlyStopping(_message.Message):
    __slots__ = ["metric", "patience", "min_delta", "mode", "target", "patience_fraction", "min_steps"]
    METRIC_FIELD_NUMBER: _ClassVar[int]
    PATIENCE_FIELD_NUMBER: _ClassVar[int]
    MIN_DELTA_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    PATIENCE_FRACTION_FIELD_NUMBER: _ClassVar[int]
    MIN_STEPS_FIELD_NUMBER: _ClassVar[int]
    metric: str
    patience: int
    min_delta: float
    mode: MetricMode
    target: float
    patience_fraction: float
    min_steps: int
    def __init__(self, metric: _Optional[str] = ..., patience: _Optional[int] = ..., min_delta: _Optional[float] = ..., mode: _Optional[_Union[MetricMode, str]] = ..., target: _Optional[float] = ..., patience_fraction: _Optional[float] = ..., min_steps: _Optional[int] = ...) -> None: ...

class ReduceOnPlateau(_message.Message):
    __slots__ = ["metric", "patience", "min_delta", "mode", "factor", "min_factor"]
    METRIC_FIELD_NUMBER: _ClassVar[int]
    PATIENCE_FIELD_NUMBER: _ClassVar[int]
    MIN_DELTA_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    FACTOR_FIELD_NUMBER: _ClassVar[int]
    MIN_FACTOR_FIELD_NUMBER: _ClassVar[int]
    metric: str
    patience: int
    min_delta: float
    mode: MetricMode
    factor: float
    min_factor: float
    def __init__(self, metric: _Optional[str] = ..., patience: _Optional[int] = ..., min_delta: _Optional[float] = ..., mode: _Optional[_Union[MetricMode, str]] = ..., factor: _Optional[float] = ..., min_factor: _Optional[float] = ...) -> None: ...
